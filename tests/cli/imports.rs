//! No files of `src` import one another in a circle, and neither do its folders.
//!
//! A re-exported name counts as an import from the file that defines it. A module may use its own submodules, which in
//! turn use the types that it has for them all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex_lite::Regex;

/// The names from the crate's root down.
type Module = Vec<String>;
type Graph = BTreeMap<Module, BTreeSet<Module>>;

#[derive(Default)]
struct File {
    /// The path of each name that a `use` brings in.
    imports: BTreeMap<String, Vec<String>>,
    /// The names and paths in the rest of its code.
    paths: BTreeSet<Vec<String>>,
}

struct Crate(BTreeMap<Module, File>);

fn split(path: &str) -> Vec<String> {
    path.trim().split("::").map(String::from).collect()
}

impl Crate {
    /// From each file's path within `src`, and its text.
    fn new(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let [ignored, import, braces, path] = [
            r"//.*|pub\(.*?\)|(?s:#\[cfg\(test\)\]\s+mod tests \{.*)",
            r"\buse ([^;]*);",
            r"([\w:]*)\{([^{}]*)\}",
            r"\w+(::\w+)*",
        ]
        .map(|pattern| Regex::new(pattern).unwrap());
        let parse = |(name, text): (String, String)| {
            let (code, mut file) = (ignored.replace_all(&text, ""), File::default());
            for found in import.captures_iter(&code) {
                let mut list = found[1].to_owned();
                while let Some(group) = braces.captures(&list) {
                    let items = group[2].split(',').map(str::trim).filter(|item| !item.is_empty());
                    let paths: Vec<String> = items.map(|item| format!("{}{item}", &group[1])).collect();
                    list.replace_range(group.get(0).unwrap().range(), &paths.join(","));
                }
                for item in list.split(',') {
                    let (path, alias) = item.split_once(" as ").unzip();
                    let path = split(path.unwrap_or(item).trim_end_matches("::self"));
                    file.imports.insert(alias.unwrap_or(path.last().unwrap()).into(), path);
                }
            }
            let rest = import.replace_all(&code, "");
            file.paths = path.find_iter(&rest).map(|found| split(found.as_str())).collect();
            let parts = name.trim_end_matches(".rs").split(['/', '\\']);
            (parts.filter(|part| !["mod", "lib"].contains(part)).map(String::from).collect(), file)
        };
        Self(files.into_iter().map(parse).collect())
    }

    /// The module that defines what `path` names in `module`.
    fn resolve(&self, module: &[String], path: &[String]) -> Module {
        let Some((first, rest)) = path.split_first() else { return module.to_vec() };
        let child = [module, std::slice::from_ref(first)].concat();
        match (first.as_str(), self.0[module].imports.get(first)) {
            ("crate", _) => self.resolve(&[], rest),
            ("super", _) => self.resolve(&module[..module.len() - 1], rest),
            ("self", _) => self.resolve(module, rest),
            _ if !rest.is_empty() && self.0.contains_key(&child) => self.resolve(&child, rest),
            (_, Some(import)) if rest.is_empty() && import.len() == 2 && import[0] == *first => child,
            (_, Some(import)) if import[0] != *first => self.resolve(module, &[import, rest].concat()),
            _ => module.to_vec(),
        }
    }

    /// Between the modules, each cut to this depth.
    fn graph(&self, depth: usize) -> Graph {
        let cut = |module: &[String]| module[..depth.min(module.len())].to_vec();
        let mut graph = Graph::new();
        for (module, file) in &self.0 {
            let used = file.paths.iter().map(|path| cut(&self.resolve(module, path)));
            let others = used.filter(|other| self.0.contains_key(other) && !other.starts_with(&cut(module)));
            graph.entry(cut(module)).or_default().extend(others);
        }
        graph
    }
}

/// One circle, if there is any.
fn circle(mut graph: Graph) -> Option<String> {
    // Without the modules that lead nowhere, every walk ends in a circle.
    while let Some(end) = graph.iter().find(|(_, others)| others.is_empty()).map(|(module, _)| module.clone()) {
        graph.remove(&end);
        graph.values_mut().for_each(|others| _ = others.remove(&end));
    }
    let mut walk = vec![graph.keys().next()?];
    loop {
        let next = graph[walk[walk.len() - 1]].first()?;
        let start = walk.iter().position(|module| *module == next);
        walk.push(next);
        if let Some(start) = start {
            return Some(walk[start..].iter().map(|module| module.join("/")).collect::<Vec<_>>().join(" -> "));
        }
    }
}

#[test]
fn src_has_no_circle_of_imports() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter_map(|entry| {
        let name = entry.path().strip_prefix(&root).unwrap().to_str()?;
        let is_code = name.ends_with(".rs") && !name.contains("tests") && name != "main.rs";
        is_code.then(|| (name.to_owned(), std::fs::read_to_string(entry.path()).unwrap()))
    });
    let source = Crate::new(files);
    for depth in [usize::MAX, 1] {
        assert_eq!(circle(source.graph(depth)), None, "move what they share into a file of its own");
    }
}

#[test]
fn a_circle_through_a_re_export_is_found() {
    let files = [
        ("lib.rs", "mod a; mod b;"),
        ("a/mod.rs", "mod inner; pub use inner::{One, Two as Other};"),
        ("a/inner.rs", "pub struct One(crate::b::Three);"),
        ("b.rs", "use crate::{a::{self, Other}}; pub struct Three(Other);"),
    ];
    let source = Crate::new(files.map(|(name, text)| (name.into(), text.into())));
    assert_eq!(circle(source.graph(usize::MAX)).unwrap(), "a/inner -> b -> a/inner");
    assert_eq!(circle(source.graph(1)).unwrap(), "a -> b -> a");
}
