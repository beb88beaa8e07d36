//! A version's inputs or outputs, in a list that finds them by name.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

/// What joins a port to a column.
pub trait Joint {
    /// The port's name and the column's.
    fn names(&self) -> [&str; 2];
}

/// By each of a [`Joint`]'s names, the positions in the list.
type Index = [HashMap<String, Vec<usize>>; 2];

/// The index is made when it is first needed, and again after any change but [`Ports::push`].
#[derive(Debug)]
pub struct Ports<T>(Vec<T>, OnceLock<Index>);

impl<T: Joint> Ports<T> {
    pub fn at_port<'a>(&'a self, port: &str) -> impl Iterator<Item = &'a T> + Clone + use<'a, T> {
        self.find(0, port)
    }

    pub fn of_column<'a>(&'a self, column: &str) -> impl Iterator<Item = &'a T> + Clone + use<'a, T> {
        self.find(1, column)
    }

    pub fn push(&mut self, item: T) {
        self.1.get_mut().into_iter().for_each(|index| add(index, self.0.len(), &item));
        self.0.push(item);
    }

    fn find<'a>(&'a self, key: usize, name: &str) -> impl Iterator<Item = &'a T> + Clone + use<'a, T> {
        let index = self.1.get_or_init(|| {
            let mut index = Index::default();
            self.0.iter().enumerate().for_each(|(position, item)| add(&mut index, position, item));
            index
        });
        index[key].get(name).into_iter().flatten().map(|&position| &self.0[position])
    }
}

fn add(index: &mut Index, position: usize, item: &impl Joint) {
    index.iter_mut().zip(item.names()).for_each(|(by, name)| by.entry(name.to_owned()).or_default().push(position));
}

impl<T> Deref for Ports<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Ports<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        self.1.take();
        &mut self.0
    }
}

impl<T> FromIterator<T> for Ports<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().collect(), OnceLock::new())
    }
}

impl<T> Default for Ports<T> {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl<T: Clone> Clone for Ports<T> {
    fn clone(&self) -> Self {
        self.0.iter().cloned().collect()
    }
}

impl<T: PartialEq> PartialEq for Ports<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<'a, T> IntoIterator for &'a Ports<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Joint for [&str; 2] {
        fn names(&self) -> [&str; 2] {
            *self
        }
    }

    #[test]
    fn a_look_up_sees_every_change() {
        let mut ports: Ports<[&str; 2]> = [["u", "a.y"], ["v", "a.z"]].into_iter().collect();
        let fed = |ports: &Ports<[&'static str; 2]>| ports.of_column("a.y").map(|it| it[0]).collect::<String>();
        assert_eq!(fed(&ports), "u");
        ports.push(["w", "a.y"]);
        assert_eq!(fed(&ports), "uw");
        ports[1][1] = "a.y";
        ports.remove(0);
        assert_eq!((fed(&ports), ports.at_port("u").count()), ("vw".into(), 0));
    }
}
