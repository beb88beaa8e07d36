//! The modules, variables and scenarios that have other names in the later release.

use itertools::Itertools;

use super::Former;
use crate::error::StudyError;
use crate::findings::Warning;
use crate::words;
use crate::workflow::Workflow;

/// Each former name with today's.
#[derive(Clone, Debug, Default)]
pub struct Names {
    modules: Vec<(String, String)>,
    /// As columns, under today's name for their module.
    variables: Vec<(String, String)>,
    scenarios: Vec<(String, String)>,
}

impl Names {
    pub fn between(former: &Former, new: &Workflow) -> Result<Self, StudyError> {
        let mut names = Self { modules: modules(former, new), scenarios: scenarios(former, new), ..Self::default() };
        for (name, source) in former.document.modules.keys().zip(&former.sources) {
            let name = names.module(name);
            let (Some(entry), Ok(module)) = (new.document.modules.get(&name), new.module(&name)) else { continue };
            let had = |variable: &str| source.description().variable(variable).is_some();
            // The key may stay when both releases have the new name.
            for (old, now) in entry.renamed.iter().filter(|(old, now)| !had(now) && !module.reference.has(old)) {
                if !had(old) {
                    let hint = words::suggest(old, source.description().variables.iter().map(|it| it.name.as_str()));
                    let message = format!("`renamed` of {name}: the earlier FMU has no variable `{old}`; {hint}");
                    return Err(StudyError::Usage(message));
                }
                names.variables.push((format!("{name}.{old}"), format!("{name}.{now}")));
            }
        }
        Ok(names)
    }

    /// Today's name for a module.
    pub fn module(&self, former: &str) -> String {
        self.modules.iter().find(|(old, _)| old == former).map_or(former, |(_, new)| new).to_owned()
    }

    /// The former name of a scenario, without a variant.
    pub fn former_scenario<'a>(&'a self, name: &'a str) -> &'a str {
        self.scenarios.iter().find(|(_, new)| new == name).map_or(name, |(old, _)| old)
    }

    /// The renamed variables of a module, as today's name and the former one.
    pub(super) fn variables_of(&self, module: &str) -> impl Iterator<Item = (String, Option<String>)> {
        let own = move |column: &str| Some(column.strip_prefix(module)?.strip_prefix('.')?.to_owned());
        self.variables.iter().filter_map(move |(old, new)| Some((own(new)?, own(old))))
    }

    /// A column or a formula of the earlier release, in today's names.
    pub fn today(&self, text: &str) -> String {
        self.prefixes()
            .chain(self.variables.clone())
            .fold(text.to_owned(), |text, (old, new)| replaced(&text, &old, &new))
    }

    /// The reverse of [`Names::today`].
    pub(super) fn former(&self, text: &str) -> String {
        let pairs = self.variables.iter().cloned().chain(self.prefixes());
        pairs.fold(text.to_owned(), |text, (old, new)| replaced(&text, &new, &old))
    }

    fn prefixes(&self) -> impl Iterator<Item = (String, String)> {
        self.modules.iter().map(|(old, new)| (format!("{old}."), format!("{new}.")))
    }

    pub(super) fn warning(&self) -> Option<Warning> {
        let all = [&self.modules[..], &self.variables, &self.scenarios].concat();
        (!all.is_empty()).then_some(Warning::Renamed(all))
    }
}

/// By `formerly`, or else by the same contents or the same file.
fn modules(former: &Former, new: &Workflow) -> Vec<(String, String)> {
    let old = itertools::izip!(former.document.modules.keys(), &former.sources, &former.module_files);
    let gone: Vec<_> = old.filter(|(name, ..)| new.module(name).is_err()).collect();
    let entries = new.modules.iter().zip(new.document.modules.values());
    let come: Vec<_> = entries.filter(|(module, _)| !former.document.modules.contains_key(&module.name)).collect();
    let declared = pairs(&gone, &come, |(name, ..), (_, entry)| entry.formerly.as_ref() == Some(name));
    let alike = pairs(&gone, &come, |old, (module, entry)| {
        let has_file = old.2.is_some() && entry.fmu.as_ref().or(entry.map.as_ref()) == old.2.as_ref();
        entry.formerly.is_none() && (has_file || module.reference.source.digest() == old.1.digest())
    });
    let all = declared.into_iter().chain(alike).map(|(old, new)| (old.0.clone(), new.0.name.clone()));
    all.unique_by(|(old, _)| old.clone()).collect()
}

/// By the same table, and among several of those by the same parameters and times.
fn scenarios(former: &Former, new: &Workflow) -> Vec<(String, String)> {
    let (old, today) = (former.document.scenario_entries(), new.document.scenario_entries());
    let files = former.table_files.iter().cloned().chain([Vec::new()]);
    let gone: Vec<_> = old.iter().zip(files).filter(|((name, _), _)| !today.contains_key(*name)).collect();
    let come = today.iter().filter(|(name, _)| !old.contains_key(*name));
    let come: Vec<_> = come.map(|named| (named, named.1.table_files())).collect();
    let same = pairs(&gone, &come, |((_, old), old_file), ((_, new), new_file)| {
        old_file == new_file && (old.stop, &old.until, &*old.parameters) == (new.stop, &new.until, &*new.parameters)
    });
    let all = same.into_iter().chain(pairs(&gone, &come, |old, new| old.1 == new.1));
    let all = all.map(|(old, new)| (old.0.0.clone(), new.0.0.clone()));
    all.unique_by(|(old, _)| old.clone()).unique_by(|(_, new)| new.clone()).collect()
}

/// The pairs of an old and a new item that are alike, unless one of the two is like a further item too.
fn pairs<'a, A, B>(gone: &'a [A], come: &'a [B], are_alike: impl Fn(&A, &B) -> bool) -> Vec<(&'a A, &'a B)> {
    let partner = |old: &'a A| {
        let new = come.iter().filter(|new| are_alike(old, new)).exactly_one().ok()?;
        (gone.iter().filter(|other| are_alike(other, new)).count() == 1).then_some((old, new))
    };
    gone.iter().filter_map(partner).collect()
}

/// `text` with `new` wherever `old` is a whole name, or with its final dot the start of one.
pub(super) fn replaced(text: &str, old: &str, new: &str) -> String {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_.".contains(letter);
    let (mut rewritten, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(old) {
        let end = at + old.len();
        if !text[..at].ends_with(is_in_name) && (old.ends_with('.') || !text[end..].starts_with(is_in_name)) {
            rewritten.extend([&text[copied..at], new]);
            copied = end;
        }
    }
    rewritten + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::replaced;

    #[test]
    fn only_whole_names_are_replaced() {
        assert_eq!(replaced("max(a.y) - aa.y + b.a.y * a.y2", "a.", "c."), "max(c.y) - aa.y + b.a.y * c.y2");
        assert_eq!(replaced("a.y[1] + a.y2 + a.y.z + a.y", "a.y", "a.x"), "a.x[1] + a.y2 + a.y.z + a.x");
    }
}
