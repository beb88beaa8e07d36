//! What can be reached in a directed graph.

use std::collections::BTreeSet;

/// The nodes of `start`, and all that steps to the `next` ones lead to.
pub fn reachable<Node: Ord + Clone, Next: IntoIterator<Item = Node>>(
    start: impl IntoIterator<Item = Node>,
    next: impl Fn(&Node) -> Next,
) -> BTreeSet<Node> {
    let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(start));
    while let Some(node) = pending.pop() {
        if reached.insert(node.clone()) {
            pending.extend(next(&node));
        }
    }
    reached
}
