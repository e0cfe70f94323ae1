//! What a register holds while the arguments are unknown.

use surety_core::{AluOp, Argument, Comparison, Condition, Operand, Relation, Width};

use crate::normal::{Field, Test, Values};

const TOP_BIT: u32 = 1 << 31;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Value {
    Known(u32),
    Half(Half),
    /// Something that no policy can speak of.
    Opaque,
}

/// `((half of an argument & mask) >> shift) + offset`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Half {
    index: u8,
    is_upper: bool,
    mask: u32,
    shift: u32,
    offset: u32,
}

impl Value {
    pub fn of_argument(index: u8, is_upper: bool) -> Value {
        Value::Half(Half {
            index,
            is_upper,
            mask: u32::MAX,
            shift: 0,
            offset: 0,
        })
    }

    /// `None` for a division by zero.
    pub fn apply(self, operation: AluOp, operand: Value) -> Option<Value> {
        Some(match (self, operand) {
            (Value::Known(left), Value::Known(right)) => Value::Known(match operation {
                AluOp::Add => left.wrapping_add(right),
                AluOp::Sub => left.wrapping_sub(right),
                AluOp::Mul => left.wrapping_mul(right),
                AluOp::Div => left.checked_div(right)?,
                AluOp::Mod => left.checked_rem(right)?,
                AluOp::And => left & right,
                AluOp::Or => left | right,
                AluOp::Xor => left ^ right,
                AluOp::Lsh => left.wrapping_shl(right),
                AluOp::Rsh => left.wrapping_shr(right),
            }),
            (Value::Half(half), Value::Known(constant)) => half.apply(operation, constant),
            _ => Value::Opaque,
        })
    }

    /// When a comparison with another holds, unless a policy cannot say that.
    pub fn compare(self, comparison: Comparison, other: Value) -> Option<Test> {
        let relation = match comparison {
            Comparison::Eq => Relation::Eq,
            Comparison::Gt => Relation::Gt,
            Comparison::Ge => Relation::Ge,
            Comparison::Set => {
                let common = self.apply(AluOp::And, other)?;
                return common.compare(Comparison::Gt, Value::Known(0));
            }
        };
        let standing_so_to = |constant: u32| {
            let low = u64::from(constant) + u64::from(relation == Relation::Gt);
            match relation {
                Relation::Eq => (low, low),
                _ => (low, u32::MAX.into()),
            }
        };
        match (self, other) {
            (Value::Known(left), Value::Known(right)) => {
                let (low, high) = standing_so_to(right);
                let holds = (low..=high).contains(&left.into());
                Some(if holds { Test::ALWAYS } else { Test::NEVER })
            }
            (Value::Half(half), Value::Known(right)) => Some(half.within(standing_so_to(right))),
            (Value::Known(_), Value::Half(_)) => match comparison {
                Comparison::Gt => Some(other.compare(Comparison::Ge, self)?.negated()),
                Comparison::Ge => Some(other.compare(Comparison::Gt, self)?.negated()),
                _ => other.compare(comparison, self),
            },
            (Value::Half(left), Value::Half(right)) if left.is_upper == right.is_upper => {
                Some(Test::Other(Condition::Compare {
                    relation,
                    signed: false,
                    left: left.operand()?,
                    right: right.operand()?,
                }))
            }
            _ => None,
        }
    }
}

impl Half {
    fn apply(mut self, operation: AluOp, constant: u32) -> Value {
        match operation {
            AluOp::Add => self.offset = self.offset.wrapping_add(constant),
            AluOp::Sub => self.offset = self.offset.wrapping_sub(constant),
            AluOp::Xor if constant == TOP_BIT => self.offset ^= TOP_BIT,
            AluOp::And if self.offset == 0 => self.mask &= constant << self.shift,
            AluOp::Rsh if self.offset == 0 && self.shift + constant % 32 < 32 => {
                self.shift += constant % 32;
                self.mask &= u32::MAX << self.shift;
            }
            _ => return Value::Opaque,
        }
        Value::Half(self)
    }

    /// The test that it lies in a range. All of an upper half is a range of the whole register.
    fn within(self, (low, high): (u64, u64)) -> Test {
        const WORD: u64 = 1 << 32;
        let back = WORD - u64::from(self.offset);
        let shifted = Values::from_iter([(low + back, high + back)]);
        let wrapped = shifted.within(WORD, 2 * WORD - 1);
        let ranges =
            (shifted.within(0, WORD - 1)).chain(wrapped.map(|it| (it.0 - WORD, it.1 - WORD)));
        let values = Values::from_iter(ranges);

        let place = if self.is_upper { 32 } else { 0 };
        let mut field = Field {
            index: self.index,
            mask: u64::from(self.mask) << place,
        };
        let shift = self.shift + place;
        let mut below = 0;
        if self.mask == u32::MAX << self.shift {
            below = (1 << shift) - 1;
            field.mask |= below;
        }
        let values = values.within(0, (self.mask >> self.shift).into());
        Test::among(
            field,
            &values
                .map(|it| (it.0 << shift, it.1 << shift | below))
                .collect(),
        )
    }

    fn operand(self) -> Option<Operand> {
        let (width, mask) = match (self.is_upper, self.mask) {
            (true, mask) => (Width::Bits64, u64::from(mask) << 32),
            (false, u32::MAX) => (Width::Bits32, u64::MAX),
            (false, mask) => (Width::Bits32, mask.into()),
        };
        let argument = Argument {
            index: self.index,
            width,
            signed: false,
            mask,
        };
        (self.shift == 0 && self.offset == 0).then_some(Operand::Argument(argument))
    }
}
