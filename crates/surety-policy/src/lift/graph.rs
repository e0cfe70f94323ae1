//! The tests that a filter makes of one call's arguments, and from them a condition for each result.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::obstacle::Obstacle;
use crate::limits;
use crate::normal::{Field, Test, Values};

/// A node's place in its graph. It is above those of the nodes that it leads to.
pub(super) type Id = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Leaf(u32),
    /// A test, and where to go if it holds and if not.
    Fork(Test, [Id; 2]),
}

/// No two nodes are alike.
#[derive(Default)]
pub(super) struct Graph {
    nodes: Vec<Node>,
    ids: HashMap<Node, Id>,
}

impl Graph {
    fn add(&mut self, node: Node) -> Id {
        *self.ids.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    pub fn leaf(&mut self, result: u32) -> Id {
        self.add(Node::Leaf(result))
    }

    pub fn fork(&mut self, test: Test, ways: [Id; 2]) -> Id {
        match ways[0] == ways[1] {
            true => ways[0],
            false => self.add(Node::Fork(test, ways)),
        }
    }

    /// The nodes from `root` on, rising.
    fn reached(&self, root: Id) -> Vec<Id> {
        let (mut waiting, mut reached) = (BTreeSet::from([root]), Vec::new());
        while let Some(id) = waiting.pop_last() {
            reached.push(id);
            if let Node::Fork(_, ways) = self.nodes[id] {
                waiting.extend(ways);
            }
        }
        reached.reverse();
        reached
    }

    /// Each result that `root` leads to, with the condition for that.
    pub fn outcomes(&self, root: Id) -> Result<Vec<(Test, u32)>, Obstacle> {
        let reached = self.reached(root);
        let outcome = |wanted: u32| {
            let (mut own, mut ids) = (Graph::default(), HashMap::new());
            let exits = [own.leaf(1), own.leaf(0)];
            for &id in &reached {
                let new = match &self.nodes[id] {
                    Node::Leaf(result) => exits[usize::from(*result != wanted)],
                    Node::Fork(test, ways) => own.fork(test.clone(), ways.map(|it| ids[&it])),
                };
                ids.insert(id, new);
            }
            let mut budget = limits::COMPARISONS;
            Ok((own.condition(ids[&root], exits, (0, &mut budget))?, wanted))
        };
        let results = reached.iter().filter_map(|&id| match self.nodes[id] {
            Node::Leaf(result) => Some(result),
            Node::Fork(..) => None,
        });
        results.map(outcome).collect()
    }

    /// When `start` leads to the first of two exits, one of which every way reaches.
    ///
    /// A compiler lays out `a or b` so that every way to failure passes the start of `b`, and
    /// `a and b` likewise for success. This finds those starts again.
    fn condition(
        &self,
        mut start: Id,
        [yes, no]: [Id; 2],
        (depth, budget): (usize, &mut usize),
    ) -> Result<Test, Obstacle> {
        if start == yes || start == no {
            return Ok(if start == yes {
                Test::ALWAYS
            } else {
                Test::NEVER
            });
        }
        *budget = (budget.checked_sub(1))
            .filter(|_| depth < limits::NESTING)
            .ok_or(Obstacle::TooIntricate)?;
        let mut part = |start, exits| self.condition(start, exits, (depth + 1, budget));
        let Some((_, shortcut)) = self.next_part(start, [yes, no]) else {
            let mut ways = Vec::new();
            for (to, test) in self.choices(start, [yes, no]) {
                ways.push(both(vec![test, part(to, [yes, no])?]));
            }
            return Ok(either(ways));
        };
        let mut parts = Vec::new();
        while let Some((next, _)) = self
            .next_part(start, [yes, no])
            .filter(|it| it.1 == shortcut)
        {
            parts.push(part(
                start,
                if shortcut == yes {
                    [yes, next]
                } else {
                    [next, no]
                },
            )?);
            start = next;
        }
        parts.push(part(start, [yes, no])?);
        Ok(if shortcut == yes {
            either(parts)
        } else {
            both(parts)
        })
    }

    /// The first node that every way from `start` passes unless it takes one of the exits, and that
    /// exit.
    fn next_part(&self, start: Id, exits: [Id; 2]) -> Option<(Id, Id)> {
        let (mut waiting, mut taken) = (BTreeSet::from([start]), BTreeSet::new());
        while taken.len() < 2 {
            let Node::Fork(_, ways) = self.nodes[waiting.pop_last()?] else {
                unreachable!("every way reaches an exit");
            };
            for way in ways {
                if exits.contains(&way) {
                    &mut taken
                } else {
                    &mut waiting
                }
                .insert(way);
            }
            if waiting.len() == 1 && taken.len() == 1 {
                return waiting.pop_last().zip(taken.pop_last());
            }
        }
        None
    }

    /// Where `start` and the tests of the same field after it lead, each with the condition for that.
    fn choices(&self, start: Id, exits: [Id; 2]) -> Vec<(Id, Test)> {
        let subject = |id: Id| match &self.nodes[id] {
            Node::Fork(Test::In(field, _), _) if !exits.contains(&id) => Some(*field),
            _ => None,
        };
        let (mut waiting, mut choices) =
            (BTreeMap::from([(start, vec![Test::ALWAYS])]), Vec::new());
        while let Some((id, ways_in)) = waiting.pop_last() {
            let so_far = Test::any(ways_in);
            match &self.nodes[id] {
                _ if so_far == Test::NEVER => {}
                Node::Fork(test, ways)
                    if id == start || subject(id).is_some() && subject(id) == subject(start) =>
                {
                    for (test, &way) in [test.clone(), test.negated()].into_iter().zip(ways) {
                        let ways_in = waiting.entry(way).or_default();
                        ways_in.push(Test::all([so_far.clone(), test]));
                    }
                }
                _ => choices.push((id, so_far)),
            }
        }
        choices
    }
}

/// As [`Test::all`], but an argument whose upper half has one value is tested whole.
fn both(members: Vec<Test>) -> Test {
    const LOW: u64 = u32::MAX as u64;
    let Test::All(members) = Test::all(members.clone()) else {
        return Test::all(members);
    };
    let upper_half = |index| {
        members.iter().find_map(|it| match it {
            Test::In(field, values)
                if *field
                    == (Field {
                        index,
                        mask: u64::MAX,
                    }) =>
            {
                let &[(low, high)] = values.ranges() else {
                    return None;
                };
                (low & LOW == 0 && high == low | LOW).then_some(low)
            }
            _ => None,
        })
    };
    let whole = |test: &Test| match test {
        &Test::In(Field { index, mask: LOW }, ref values) => upper_half(index).map(|upper| {
            let ranges = values
                .ranges()
                .iter()
                .map(|it| (it.0 | upper, it.1 | upper));
            Test::In(
                Field {
                    index,
                    mask: u64::MAX,
                },
                Values::from_iter(ranges),
            )
        }),
        _ => None,
    };
    Test::all(members.iter().map(|it| whole(it).unwrap_or(it.clone())))
}

/// Likewise for [`Test::any`].
pub(super) fn either(members: Vec<Test>) -> Test {
    both(members.iter().map(Test::negated).collect()).negated()
}
