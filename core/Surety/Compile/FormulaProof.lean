module

public import Surety.Compile.Formula

/-!
What formulas and decisions mean. They are evaluated in a `View`, which may hide the arguments as
Linux's cache does. Each pass keeps every result that is reached in any view, so one proof gives
both the verdict and the cache's.
-/

public section

namespace Surety.Compile

/-- A call, as far as it is known. -/
structure View where
  /-- The call. -/
  call : Call
  /-- Whether only its number and architecture may be looked at. -/
  blind : Bool

/-- The word's value in a call. -/
@[expose] def Word.value (call : Call) (word : Word) : UInt32 := call.word word.index &&& word.mask

/-- The operand's value in a call. -/
@[expose] def Half.value (call : Call) : Half → UInt32
  | constant k => k
  | word w => w.value call

/-- The test's outcome. -/
@[expose] def Test.holds (call : Call) (test : Test) : Bool :=
  test.comparison.holds (test.left.value call) (test.right.value call)

/-- Whether the word may be looked at. -/
@[expose] def View.shows (view : View) (word : Word) : Bool := !view.blind || word.isStatic

/-- Whether the test may be made. -/
@[expose] def View.allows (view : View) (test : Test) : Bool :=
  match test.right with
  | .constant _ => view.shows test.left
  | .word _ => !view.blind

/-- The formula's outcome. -/
@[expose] def Formula.holds (call : Call) : Formula → Bool
  | constant value => value
  | test t => t.holds call
  | not inner => !inner.holds call
  | and first second => first.holds call && second.holds call
  | or first second => first.holds call || second.holds call

/-- The formula's outcome, unless it comes to a test that the view does not allow. -/
@[expose] def Formula.eval (view : View) : Formula → Option Bool
  | constant value => some value
  | test t => if view.allows t then some (t.holds view.call) else none
  | not inner => (inner.eval view).map (!·)
  | and first second => (first.eval view).bind fun b => if b then second.eval view else some false
  | or first second => (first.eval view).bind fun b => if b then some true else second.eval view

/-- The verdict, unless it takes a test that the view does not allow. -/
@[expose] def Decision.eval (view : View) : Decision → Option UInt32
  | verdict code => some code
  | choice guard condition yes no =>
    ((Formula.and guard condition).eval view).bind fun b =>
      if b then yes.eval view else no.eval view

@[simp] theorem and_allBits (value : UInt32) : value &&& allBits = value := UInt32.and_neg_one

theorem Word.value_le_mask (call : Call) (word : Word) : word.value call ≤ word.mask :=
  UInt32.and_le_right

namespace Formula

variable {call : Call} {view : View} {first second inner : Formula} {outcome : Bool}

theorem eval_sighted (formula : Formula) : formula.eval ⟨call, false⟩ =
    some (formula.holds call) := by
  induction formula <;> simp_all [eval, holds, View.allows, View.shows] <;> grind

@[simp] theorem holds_negate : inner.negate.holds call = !inner.holds call := by
  unfold negate; split <;> simp [holds]

@[simp] theorem holds_both :
    (both first second).holds call = (first.holds call && second.holds call) := by
  unfold both; split <;> simp [holds]

@[simp] theorem holds_either :
    (either first second).holds call = (first.holds call || second.holds call) := by
  unfold either; split <;> simp [holds]

theorem eval_negate : inner.negate.eval view = (not inner).eval view := by
  unfold negate; split <;> simp [eval]

theorem eval_both (h : (and first second).eval view = some outcome) :
    (both first second).eval view = some outcome := by
  unfold both; split <;> simp_all [eval, Option.bind_eq_some_iff] <;> grind

theorem eval_either (h : (or first second).eval view = some outcome) :
    (either first second).eval view = some outcome := by
  unfold either; split <;> simp_all [eval, Option.bind_eq_some_iff] <;> grind

theorem allows_first {formula : Formula} {t : Test} (isFirst : formula.first? = some t)
    (h : formula.eval view = some outcome) : view.allows t := by
  induction formula generalizing outcome <;>
    simp only [eval, first?, Option.bind_eq_some_iff, Option.map_eq_some_iff] at h isFirst <;> grind

end Formula

theorem Decision.allows_first {view : View} {decision : Decision} {test : Test} {code : UInt32}
    (isFirst : decision.first? = some test) (h : decision.eval view = some code) :
    view.allows test := by
  cases decision with
  | verdict => contradiction
  | choice guard condition yes no =>
    obtain ⟨_, both, -⟩ := Option.bind_eq_some_iff.1 h
    simp only [first?] at isFirst
    split at isFirst
    · exact Formula.allows_first isFirst both
    · exact Formula.allows_first (formula := .and guard condition) isFirst both

end Surety.Compile
