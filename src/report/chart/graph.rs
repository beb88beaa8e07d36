//! A workflow's wiring. Modules stand in one column in the order of the signal flow, with wires that go down on the
//! right and wires that feed back on the left, so no wire crosses a module however many there are.

use super::figure::{Figure, Ink};
use super::shape::{Anchor, Shape, widest};
use crate::report::Tone;
use crate::workflow::Side;

const ROW: f64 = 42.0;
const HALF_HEIGHT: f64 = 15.0;

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub wires: Vec<Wire>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub status: String,
    pub tone: Tone,
    pub ink: Option<Ink>,
    pub only_in: Option<Side>,
}

/// From one node to another, by index.
#[derive(Clone, Debug)]
pub struct Wire {
    pub from: usize,
    pub to: usize,
    pub tip: String,
    pub only_in: Option<Side>,
    /// Of the culprit whose effect it carries.
    pub ink: Option<Ink>,
}

/// The class of what only one release has.
fn marked(class: &str, only_in: Option<Side>) -> String {
    match only_in {
        Some(Side::Reference) => format!("{class} removed"),
        Some(Side::Updated) => format!("{class} added"),
        None => class.to_owned(),
    }
}

impl Graph {
    /// The nodes from the top down, with few wires going up, after the greedy rule of Eades, Lin and Smyth.
    fn order(&self) -> Vec<usize> {
        let mut left: Vec<usize> = (0..self.nodes.len()).collect();
        let (mut head, mut tail) = (Vec::new(), Vec::new());
        let mut wires: Vec<&Wire> = self.wires.iter().filter(|wire| wire.from != wire.to).collect();
        while let Some(&first) = left.first() {
            let (mut ins, mut outs) = (vec![0; self.nodes.len()], vec![0; self.nodes.len()]);
            for wire in &wires {
                outs[wire.from] += 1;
                ins[wire.to] += 1;
            }
            // Following a wire from the node placed last keeps a chain together.
            let apart = |node: usize| !self.wires.iter().any(|wire| wire.to == node && head.last() == Some(&wire.from));
            let sink = left.iter().copied().rfind(|&node| outs[node] == 0);
            let source = left.iter().copied().min_by_key(|&node| (ins[node] > 0, apart(node), ins[node] - outs[node]));
            let node = sink.or(source).unwrap_or(first);
            if sink.is_some() { &mut tail } else { &mut head }.push(node);
            left.retain(|&other| other != node);
            wires.retain(|wire| wire.from != node && wire.to != node);
        }
        head.into_iter().chain(tail.into_iter().rev()).collect()
    }

    pub fn figure(&self, title: impl Into<String>) -> Figure {
        let mut figure = Figure::new(title, false);
        let mut rows = vec![0; self.nodes.len()];
        self.order().into_iter().enumerate().for_each(|(row, node)| rows[node] = row);
        let middle = |node: usize| ROW * (rows[node] as f64 + 0.5);
        let names = widest(self.nodes.iter().map(|node| &node.name)).clamp(100.0, 320.0);
        let half = (names + widest(self.nodes.iter().map(|node| &node.status)) + 60.0) / 2.0;
        let longest = self.wires.iter().map(|wire| rows[wire.from].abs_diff(rows[wire.to])).max().unwrap_or(0);
        let reach = ((figure.width / 2.0 - half - 30.0) / longest.max(1) as f64).min(36.0);
        let centre = (half + 30.0 + reach * longest as f64).round();
        figure.width = 2.0 * centre;

        for wire in &self.wires {
            let (from, to) = (middle(wire.from), middle(wire.to));
            // Wires between the same two modules must not hide each other.
            let apart = wire.only_in.map_or(0.0, |side| if side == Side::Updated { 14.0 } else { -14.0 });
            let (path, arrow) = if rows[wire.to] == rows[wire.from] + 1 {
                let (centre, end) = (centre + apart, to - HALF_HEIGHT);
                (format!("M{centre} {}V{end}", from + HALF_HEIGHT), format!("M{centre} {end}l-4 -7h8z"))
            } else {
                let side = if to > from { 1.0 } else { -1.0 };
                let edge = centre + side * half;
                let bulge = edge + side * (24.0 + apart / 2.0 + reach * rows[wire.from].abs_diff(rows[wire.to]) as f64);
                // A wire leaves from the half of a node that faces its target, and arrives in the half that faces back.
                let (start, end, back) = (from + side * 6.0, to - side * 6.0, side * 7.0);
                let curve = format!("M{edge:.1} {start}C{bulge:.1} {start} {bulge:.1} {end} {:.1} {end}", edge + back);
                (curve, format!("M{edge:.1} {end}l{back} -4v8z"))
            };
            let [line, head] = match wire.ink {
                Some(ink) => ["wire carries", "solid"].map(|class| format!("{class} {}", ink.class())),
                None => ["wire", "solid quiet"].map(|class| marked(class, wire.only_in)),
            };
            figure.shapes.extend([
                Shape::new("path", line).set("d", path).tip(&wire.tip),
                Shape::new("path", head).set("d", arrow),
            ]);
        }
        for (index, node) in self.nodes.iter().enumerate() {
            let y = middle(index);
            let corners = ([centre - half, y - HALF_HEIGHT], [centre + half, y + HALF_HEIGHT]);
            figure.shapes.extend([
                Shape::rectangle(marked(&format!("node {}", node.tone.class()), node.only_in), corners.0, corners.1)
                    .set("rx", 6),
                Shape::name("strong", [centre - half + 28.0, y], Anchor::Start, &node.name, names),
                Shape::text("", [centre + half - 12.0, y], Anchor::End, &node.status),
            ]);
            let swatch = ([centre - half + 11.0, y - 5.0], [centre - half + 21.0, y + 5.0]);
            figure
                .shapes
                .extend(node.ink.map(|ink| Shape::rectangle(format!("solid {}", ink.class()), swatch.0, swatch.1)));
        }
        figure.height = ROW * self.nodes.len().max(1) as f64;
        figure
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_needs_one_wire_back() {
        let node = Node { name: String::new(), status: String::new(), tone: Tone::Quiet, ink: None, only_in: None };
        let wires = [(4, 2), (2, 0), (0, 3), (3, 1), (1, 2)].map(|(from, to)| Wire {
            from,
            to,
            tip: String::new(),
            only_in: None,
            ink: None,
        });
        assert_eq!(Graph { nodes: vec![node; 5], wires: wires.into() }.order(), [4, 2, 0, 3, 1]);
    }
}
