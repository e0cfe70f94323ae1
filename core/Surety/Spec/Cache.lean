module

public import Surety.Spec.Bpf
public import Surety.Spec.Policy

/-!
Linux's constant-action cache, after `seccomp_is_const_allow`. On installing a filter, Linux tries
it on each call number with the arguments unknown. It never again runs the filter for a call that
this finds allowed. It keeps no such record for x32.
-/

@[expose] public section

namespace Surety.Bpf

/-- Whether the trial finds the call allowed, with `a` in the accumulator. -/
def cacheAllows (arch number : UInt32) (program : Program) (a : UInt32 := 0) : Bool :=
  match program with
  | .loadAbsolute .word 0 :: rest => cacheAllows arch number rest number
  | .loadAbsolute .word 4 :: rest => cacheAllows arch number rest arch
  | .alu .and (.k k) :: rest => cacheAllows arch number rest (a &&& k)
  | .jump skip :: rest => cacheAllows arch number (rest.drop skip.toNat) a
  | .branch comparison (.k k) ifTrue ifFalse :: rest =>
    cacheAllows arch number (rest.drop (if comparison.holds a k then ifTrue else ifFalse).toNat) a
  | .ret value :: _ => value == Action.allow.code
  | _ => false
termination_by program.length
decreasing_by all_goals simp only [List.length_drop, List.length_cons]; omega

end Surety.Bpf

namespace Surety

/-- The policy covers the call's ABI, and either the first rule that names the call is an
unconditional allow, or none names it and the default allows. -/
def Policy.plainlyAllows (policy : Policy) (call : Call) : Prop :=
  call.number ≠ skippedCall ∧
    ∃ part, policy.sections.find? (·.abi.owns call) = some part ∧
      match part.rules.find? (·.names call) with
      | some rule => rule.condition = .always ∧ rule.action = .allow
      | none => policy.default = .allow

end Surety
