module

public import Surety.Spec.Policy

/-!
The size up to which a policy is promised to compile. A policy's weight is the most instructions
that it can take with no tuning at all, so far heavier ones compile in practice.
-/

@[expose] public section

namespace Surety

/-- 30 for each comparison with a constant, and 70 for each between two arguments. -/
def Condition.weight : Condition → Nat
  | .always => 0
  | .compare _ _ (.argument ..) (.argument ..) => 70
  | .compare .. => 30
  | .not inner => inner.weight
  | .and first second | .or first second => first.weight + second.weight

/-- 4 for one call, and 8 for a range. -/
def CallRange.weight (range : CallRange) : Nat := if range.first == range.last then 4 else 8

/-- 1, its calls and its condition. -/
def Rule.weight (rule : Rule) : Nat := 1 + (rule.calls.map (·.weight)).sum + rule.condition.weight

/-- 13 and its rules. -/
def Section.weight (part : Section) : Nat := 13 + (part.rules.map (·.weight)).sum

/-- 8 and its sections. -/
def Policy.weight (policy : Policy) : Nat := 8 + (policy.sections.map (·.weight)).sum

end Surety
