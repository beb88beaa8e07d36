//! How columns are named: `time`, `inputs.NAME`, `MODULE.OUTPUT` and `doe.MODULE`.

/// The name of every table's first column, which is in seconds.
pub const TIME: &str = "time";
/// What the columns of a scenario's table start with.
pub const INPUTS: &str = "inputs.";
/// What the columns that say which version produced a row start with.
pub const DOE: &str = "doe.";

/// A column's module and variable. A name splits at its first dot.
pub fn split_name(column: &str) -> Option<(&str, &str)> {
    column.split_once('.').filter(|(module, variable)| !module.is_empty() && !variable.is_empty())
}

/// The module that a column belongs to.
pub fn owner(column: &str) -> &str {
    split_name(column).map_or(column, |(module, _)| module)
}

/// A name without what people spell in more than one way: letter case, spaces and underscores.
pub fn folded(name: &str) -> String {
    name.chars().filter(|c| !c.is_whitespace() && *c != '_').flat_map(char::to_lowercase).collect()
}
