//! Charts as inline SVG. Each kind is a plain struct whose `figure` method draws it.

mod axis;
mod bars;
mod figure;
mod graph;
mod lines;
mod matrix;
mod shape;
mod waterfall;

pub use bars::{Bar, Bars};
pub use figure::{Figure, Ink};
pub use graph::{Graph, Node, Wire};
pub use lines::{Lines, Panel, Series};
pub use matrix::Matrix;
pub use waterfall::Waterfall;
