//! A page as one HTML file that needs nothing else.

use minijinja::value::{Serde, Value};
use minijinja::{Environment, context, escape_formatter};

use super::page::Page;
use crate::escape::printable_lines;

pub fn render(page: &Page) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => escape_formatter(out, state, &Value::from(printable_lines(text))),
        _ => escape_formatter(out, state, value),
    });
    let context = context! {
        page => Serde(page),
        version => env!("CARGO_PKG_VERSION"),
        style => Value::from_safe_string(include_str!("page.css").into()),
        script => Value::from_safe_string(include_str!("zoom.js").into()),
    };
    // The name's extension turns escaping on.
    environment.render_named_str("page.html", include_str!("page.html"), context)
}
