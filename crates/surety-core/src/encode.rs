//! Writes a policy for the core, refusing one that Lean's type cannot hold or that is too large.

use crate::wire::Request;
use crate::{Abi, Action, Argument, Condition, Operand, Policy, Rule, Width};

/// The most call ranges that a policy may have, over all its ABIs. A rule counts at least one.
pub const MAX_CALL_RANGES: usize = 65_536;

/// The most comparisons that a policy may have, over all its ABIs. An empty list inside a
/// condition counts as one.
pub const MAX_COMPARISONS: usize = 32_768;

/// How many negations and lists may enclose a comparison.
pub const MAX_NESTING: usize = 256;

/// Enough stack for one level of a condition, and how much to add when less is left.
const STACK_RESERVE: usize = 32 << 10;
const STACK_SEGMENT: usize = 1 << 20;

/// Why the core does not take a policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidPolicy {
    /// Past [`MAX_CALL_RANGES`].
    #[error("the policy names more than {MAX_CALL_RANGES} calls or ranges of calls")]
    TooManyCallRanges,
    /// Past [`MAX_COMPARISONS`].
    #[error("the policy has more than {MAX_COMPARISONS} comparisons")]
    TooManyComparisons,
    /// Past [`MAX_NESTING`].
    #[error("a condition is nested more than {MAX_NESTING} deep")]
    NestedTooDeeply,
    /// An argument's index is above 5.
    #[error("there is no argument {0}: a call has arguments 0 to 5")]
    NoSuchArgument(u8),
    /// No system call takes such an argument.
    #[error("a 16-bit argument cannot be signed")]
    Signed16Bits,
    /// Two sections have this ABI, so the second would be ignored.
    #[error("the policy has two sections for {0}")]
    RepeatedAbi(Abi),
}

/// Starts a request with a policy.
pub(crate) fn policy(policy: &Policy) -> Result<Request, InvalidPolicy> {
    let mut encoder = Encoder::default();
    encoder.request.length(policy.sections.len());
    for (position, section) in policy.sections.iter().enumerate() {
        let earlier = &policy.sections[..position];
        if earlier.iter().any(|other| other.abi == section.abi) {
            return Err(InvalidPolicy::RepeatedAbi(section.abi));
        }
        encoder.request.word(section.abi as u32);
        encoder.request.length(section.rules.len());
        for rule in &section.rules {
            encoder.rule(rule)?;
        }
    }
    encoder.action(policy.default);
    encoder.action(policy.foreign);
    Ok(encoder.request)
}

/// The constructors of Lean's `Condition`.
#[derive(Clone, Copy)]
enum Node {
    Always,
    Compare,
    Not,
    And,
    Or,
}

/// The constructors of Lean's `CType`.
enum CType {
    U16,
    U32,
    I32,
    Ulong,
    Long,
}

#[derive(Default)]
struct Encoder {
    request: Request,
    call_ranges: usize,
    comparisons: usize,
}

impl Encoder {
    fn rule(&mut self, rule: &Rule) -> Result<(), InvalidPolicy> {
        self.call_ranges += rule.calls.len().max(1);
        if self.call_ranges > MAX_CALL_RANGES {
            return Err(InvalidPolicy::TooManyCallRanges);
        }
        self.request.length(rule.calls.len());
        for range in &rule.calls {
            self.request.word(*range.start()).word(*range.end());
        }
        self.condition(&rule.condition, 0)?;
        self.action(rule.action);
        Ok(())
    }

    fn action(&mut self, action: Action) {
        let (tag, data) = match action {
            Action::Allow => (0, 0),
            Action::Log => (1, 0),
            Action::Trace(message) => (2, message),
            Action::Notify => (3, 0),
            Action::Errno(code) => (4, code),
            Action::Trap(data) => (5, data),
            Action::KillThread => (6, 0),
            Action::KillProcess => (7, 0),
        };
        self.request.word(tag).word(data.into());
    }

    fn condition(&mut self, condition: &Condition, nesting: usize) -> Result<(), InvalidPolicy> {
        if nesting > MAX_NESTING {
            return Err(InvalidPolicy::NestedTooDeeply);
        }
        stacker::maybe_grow(STACK_RESERVE, STACK_SEGMENT, || {
            self.outermost(condition, nesting)
        })
    }

    fn outermost(&mut self, condition: &Condition, nesting: usize) -> Result<(), InvalidPolicy> {
        match condition {
            Condition::Compare {
                relation,
                signed,
                left,
                right,
            } => {
                self.count_comparison()?;
                self.node(Node::Compare);
                self.request.word(*relation as u32).word((*signed).into());
                self.operand(left)?;
                self.operand(right)
            }
            Condition::Not(inner) => {
                self.node(Node::Not);
                self.condition(inner, nesting + 1)
            }
            Condition::All(members) | Condition::Any(members) if members.is_empty() => {
                if nesting > 0 {
                    self.count_comparison()?;
                }
                if matches!(condition, Condition::Any(_)) {
                    self.node(Node::Not);
                }
                self.node(Node::Always);
                Ok(())
            }
            Condition::All(members) => self.join(Node::And, members, nesting + 1),
            Condition::Any(members) => self.join(Node::Or, members, nesting + 1),
        }
    }

    /// Joins one or more members in a balanced tree, which keeps the core's recursion shallow.
    fn join(
        &mut self,
        node: Node,
        members: &[Condition],
        nesting: usize,
    ) -> Result<(), InvalidPolicy> {
        if let [only] = members {
            return self.condition(only, nesting);
        }
        let (first, second) = members.split_at(members.len() / 2);
        self.node(node);
        self.join(node, first, nesting)?;
        self.join(node, second, nesting)
    }

    fn node(&mut self, node: Node) {
        self.request.word(node as u32);
    }

    fn count_comparison(&mut self) -> Result<(), InvalidPolicy> {
        self.comparisons += 1;
        if self.comparisons > MAX_COMPARISONS {
            return Err(InvalidPolicy::TooManyComparisons);
        }
        Ok(())
    }

    fn operand(&mut self, operand: &Operand) -> Result<(), InvalidPolicy> {
        match *operand {
            Operand::Constant(value) => self.request.word(0).long(value),
            Operand::Argument(Argument { index, .. }) if index > 5 => {
                return Err(InvalidPolicy::NoSuchArgument(index));
            }
            Operand::Argument(argument) => {
                let c_type = match (argument.width, argument.signed) {
                    (Width::Bits16, false) => CType::U16,
                    (Width::Bits16, true) => return Err(InvalidPolicy::Signed16Bits),
                    (Width::Bits32, false) => CType::U32,
                    (Width::Bits32, true) => CType::I32,
                    (Width::Bits64, false) => CType::Ulong,
                    (Width::Bits64, true) => CType::Long,
                };
                self.request.word(1).word(argument.index.into());
                self.request.word(c_type as u32).long(argument.mask)
            }
        };
        Ok(())
    }
}
