//! Reads a condition that the core has written.

use crate::encode::{C_TYPES, Node, STACK_RESERVE, STACK_SEGMENT};
use crate::wire::Reply;
use crate::{Argument, Condition, Operand, Relation};

pub(crate) fn condition(reply: &mut Reply) -> Condition {
    let node = node(reply);
    below(node, reply)
}

fn node(reply: &mut Reply) -> Node {
    reply.one_of(&[Node::Always, Node::Compare, Node::Not, Node::And, Node::Or])
}

fn below(node: Node, reply: &mut Reply) -> Condition {
    use Relation::{Eq, Ge, Gt, Le, Lt, Ne};
    stacker::maybe_grow(STACK_RESERVE, STACK_SEGMENT, || match node {
        Node::Always => Condition::ALWAYS,
        Node::Compare => Condition::Compare {
            relation: reply.one_of(&[Eq, Ne, Lt, Le, Gt, Ge]),
            signed: reply.flag(),
            left: operand(reply),
            right: operand(reply),
        },
        Node::Not => match condition(reply) {
            inner if inner == Condition::ALWAYS => Condition::Any(Vec::new()),
            inner => Condition::Not(Box::new(inner)),
        },
        Node::And => Condition::All(members(node, reply)),
        Node::Or => Condition::Any(members(node, reply)),
    })
}

/// The leaves of a tree of one connective, which may be thousands deep.
fn members(connective: Node, reply: &mut Reply) -> Vec<Condition> {
    let (mut members, mut expected) = (Vec::new(), 2);
    while members.len() < expected {
        match node(reply) {
            same if same == connective => expected += 1,
            other => members.push(below(other, reply)),
        }
    }
    members
}

fn operand(reply: &mut Reply) -> Operand {
    if !reply.flag() {
        return Operand::Constant(reply.long());
    }
    let (index, (width, signed)) = (reply.word() as u8, reply.one_of(&C_TYPES));
    Operand::Argument(Argument {
        index,
        width,
        signed,
        mask: reply.long(),
    })
}
