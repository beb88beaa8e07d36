//! Terminals: named groups of an FMU's variables, and the connections that joining two of them stands for.

use roxmltree::Node;

use super::xml::{self, children, listed, truth};
use super::{Causality, Description, Fmu, Problem, Type, Variable};
use crate::words;

pub(super) const TERMINALS: &str = "terminalsAndIcons/terminalsAndIcons.xml";
const BUS_MANIFEST: &str = "extra/org.fmi-standard.fmi-ls-bus/fmi-ls-manifest.xml";
/// FMI-LS-BUS's rule, by which `Tx_` members meet `Rx_` members.
const TRANSCEIVER: &str = "org.fmi-ls-bus.transceiver";

#[derive(Clone, Debug)]
pub struct Terminal {
    /// After the names of those that it lies in, with dots.
    pub name: String,
    own_name: String,
    rule: String,
    members: Vec<Member>,
    has_streams: bool,
    inner: Vec<Terminal>,
}

#[derive(Clone, Debug)]
struct Member {
    name: String,
    variable: String,
    /// `signal`, `inflow` or `outflow`.
    kind: String,
}

/// A terminal in a workflow.
#[derive(Clone, Copy)]
pub struct TerminalEnd<'a> {
    pub module: &'a str,
    pub description: &'a Description,
    pub terminal: &'a Terminal,
}

/// One connection between two terminals. Its ends are `module.variable`.
pub struct TerminalLink {
    pub from: String,
    pub to: String,
    /// Whether both count a flow in the same direction, so that one is minus the other.
    pub is_negated: bool,
}

impl Fmu {
    /// Its terminals, each before those that lie in it.
    pub fn terminals(&self) -> Result<Vec<Terminal>, Problem> {
        if self.entries.iter().all(|entry| entry.name != TERMINALS) {
            return Ok(Vec::new());
        }
        let text = xml::decode(&self.terminal_bytes()?);
        let document = xml::parse(&text).map_err(|error| Problem::Terminals(error.to_string()))?;
        let outer = listed(document.root_element(), "Terminals", "Terminal");
        Ok(outer.flat_map(|node| Terminal::read(node, "").with_inner()).collect())
    }

    pub(super) fn terminal_bytes(&self) -> Result<Vec<u8>, Problem> {
        self.file(TERMINALS, xml::MAX_BYTES)
    }

    /// Whether it says that it simulates a bus, and is no node on one.
    pub fn is_bus(&self) -> bool {
        let text = xml::decode(&self.file(BUS_MANIFEST, xml::MAX_BYTES).unwrap_or_default());
        xml::parse(&text)
            .is_ok_and(|it| it.root_element().attribute("isBusSimulationFMU").and_then(truth) == Some(true))
    }
}

impl Terminal {
    fn read(node: Node, prefix: &str) -> Self {
        let text = |node: Node, name| node.attribute(name).unwrap_or_default().to_owned();
        let member = |node: Node| {
            let variable = text(node, "variableName");
            let name = node.attribute("memberName").map_or_else(|| variable.clone(), String::from);
            Member { name, variable, kind: text(node, "variableKind") }
        };
        let name = prefix.to_owned() + &text(node, "name");
        Self {
            own_name: text(node, "name"),
            rule: text(node, "matchingRule"),
            members: children(node, "TerminalMemberVariable").map(member).collect(),
            has_streams: children(node, "TerminalStreamMemberVariable").next().is_some(),
            inner: children(node, "Terminal").map(|inner| Self::read(inner, &format!("{name}."))).collect(),
            name,
        }
    }

    fn with_inner(self) -> Vec<Self> {
        let inner = self.inner.clone().into_iter().flat_map(Self::with_inner);
        [self].into_iter().chain(inner).collect()
    }

    /// Whether it is one node's end of a bus.
    pub fn is_transceiver(&self) -> bool {
        self.rule == TRANSCEIVER
    }

    /// Whether it only groups variables or terminals, and is not meant to be joined.
    pub fn is_group(&self) -> bool {
        self.rule == "none"
    }
}

impl TerminalEnd<'_> {
    /// The connections between the two, or why they do not match.
    pub fn join(self, other: Self) -> Result<Vec<TerminalLink>, String> {
        let links = self.links(other)?;
        if links.is_empty() { Err("no output of one meets an input of the other".into()) } else { Ok(links) }
    }

    fn links(self, other: Self) -> Result<Vec<TerminalLink>, String> {
        let (ours, theirs) = (self.terminal, other.terminal);
        if let Some(end) = [self, other].iter().find(|end| end.terminal.has_streams) {
            return Err(format!("{} has stream variables, which are not supported", end.label()));
        }
        let is_unpaired = |rule: &str| (ours.rule == rule) != (theirs.rule == rule);
        if is_unpaired(TRANSCEIVER) || is_unpaired("sequence") {
            return Err(format!("their matching rules are `{}` and `{}`", ours.rule, theirs.rule));
        }
        let mut links = Vec::new();
        let members = |end: Self| end.terminal.members.iter().map(|it| it.name.clone()).collect();
        for [own, opposite] in self.pairs(other, members)? {
            links.extend(self.link(&ours.members[own], other, &theirs.members[opposite])?);
        }
        // What lies in a transceiver is its configuration, which each side has for itself.
        if !ours.is_transceiver() {
            let inner = |end: Self| end.terminal.inner.iter().map(|it| it.own_name.clone()).collect();
            for [own, opposite] in self.pairs(other, inner)? {
                let (own, opposite) = (&ours.inner[own], &theirs.inner[opposite]);
                links.extend(Self { terminal: own, ..self }.links(Self { terminal: opposite, ..other })?);
            }
        }
        Ok(links)
    }

    /// The positions of the `names` that belong together, if each terminal's rule allows what is left over.
    fn pairs(self, other: Self, names: impl Fn(Self) -> Vec<String>) -> Result<Vec<[usize; 2]>, String> {
        let (ours, theirs) = (names(self), names(other));
        if self.terminal.rule == "sequence" {
            let (first, second) = (words::count(ours.len(), "member"), theirs.len());
            let unequal = format!("{} has {first}, and {} has {second}", self.label(), other.label());
            return if ours.len() == second { Ok((0..second).map(|at| [at, at]).collect()) } else { Err(unequal) };
        }
        let opposite = |name: &String| match name.split_once('_').filter(|_| self.terminal.is_transceiver()) {
            Some(("Tx", rest)) => format!("Rx_{rest}"),
            Some(("Rx", rest)) => format!("Tx_{rest}"),
            _ => name.clone(),
        };
        for (end, own, far, given) in [(self, &ours, other, &theirs), (other, &theirs, self, &ours)] {
            let lacking = own.iter().map(opposite).find(|name| !given.contains(name));
            if let Some(name) = lacking.filter(|_| end.terminal.rule != "bus" && !end.terminal.is_group()) {
                return Err(format!("{} needs a member `{name}`, which {} lacks", end.label(), far.label()));
            }
        }
        let found = ours.iter().map(|name| theirs.iter().position(|other| *other == opposite(name)));
        Ok(found.enumerate().filter_map(|(own, other)| Some([own, other?])).collect())
    }

    /// None for two parameters, for two clocks that each tick by the time, and for two inputs that listen on a bus.
    fn link(self, ours: &Member, other: Self, theirs: &Member) -> Result<Option<TerminalLink>, String> {
        let (own, opposite) = (self.variable(ours)?, other.variable(theirs)?);
        let names = [format!("{}.{}", self.module, own.name), format!("{}.{}", other.module, opposite.name)];
        let unlike = |what: &str, one: &dyn ToString, other: &dyn ToString| {
            Err(format!(
                "the {what} of `{}` is {}, and of `{}` {}",
                names[0],
                one.to_string(),
                names[1],
                other.to_string()
            ))
        };
        let sends = |it: &Variable| it.causality == Causality::Output || it.sends_ticks();
        let takes = |it: &Variable| it.causality == Causality::Input && !sends(it);
        let both = |holds: &dyn Fn(&Variable) -> bool| holds(own) && holds(opposite);
        let is_bus = self.terminal.rule == "bus" && other.terminal.rule == "bus";
        if both(&|it| !sends(it) && !takes(it)) || both(&Variable::is_time_based) || is_bus && both(&takes) {
            return Ok(None);
        }
        if !(sends(own) && takes(opposite) || takes(own) && sends(opposite)) {
            return unlike("causality", &own.causality, &opposite.causality);
        }
        if own.ty != opposite.ty && !both(&|it| ![Type::Clock, Type::Binary, Type::String].contains(&it.ty)) {
            return unlike("type", &own.ty, &opposite.ty);
        }
        if let Some((one, other)) = own.mime_type.as_ref().zip(opposite.mime_type.as_ref())
            && format_of(one) != format_of(other)
        {
            return unlike("MIME type", one, other);
        }
        let is_flow = |member: &Member| member.kind == "inflow" || member.kind == "outflow";
        if is_flow(ours) != is_flow(theirs) {
            return unlike("variableKind", &ours.kind, &theirs.kind);
        }
        let ([first, second], is_negated) = (names, is_flow(ours) && ours.kind == theirs.kind);
        let (from, to) = if sends(own) { (first, second) } else { (second, first) };
        Ok(Some(TerminalLink { from, to, is_negated }))
    }

    fn variable(&self, member: &Member) -> Result<&Variable, String> {
        let lacking = || format!("{} lists `{}`, which its FMU does not have", self.label(), member.variable);
        self.description.variable(self.description.whole_name(&member.variable)).ok_or_else(lacking)
    }

    fn label(&self) -> String {
        format!("`{}.{}`", self.module, self.terminal.name)
    }
}

/// A MIME type and its major version. FMI-LS-BUS keeps the versions within that compatible.
fn format_of(mime_type: &str) -> (String, Option<&str>) {
    let mut parts = mime_type.split(';').map(str::trim);
    let name = parts.next().unwrap_or_default().to_lowercase();
    let version = parts.find_map(|part| part.strip_prefix("version="));
    (name, version.and_then(|version| version.trim_matches('"').split('.').next()))
}
