module

public import Surety.Compile.Formula

/-!
Simplifies a decision with what is known on one path, and cuts a word's values into pieces on which
every comparison of it with a constant is known.
-/

@[expose] public section

namespace Surety.Compile

/-- Replaces each test whose outcome is `known`. -/
@[specialize] def Formula.restrict (known : Test → Option Bool) : Formula → Formula
  | formula@(constant _) => formula
  | formula@(test t) =>
    match known t with
    | some true => constant true
    | some false => constant false
    | none => formula
  | not inner => (inner.restrict known).negate
  | and first second => both (first.restrict known) (second.restrict known)
  | or first second => either (first.restrict known) (second.restrict known)

/-- A choice, unless both sides give the same verdict. -/
def Decision.choose (guard condition : Formula) : Decision → Decision → Decision
  | yes@(verdict code), no@(verdict code') =>
    if code = code' then no else choice guard condition yes no
  | yes, no => choice guard condition yes no

/-- Restricts the guards, or else the conditions, and drops the choices that this settles. -/
@[specialize] def Decision.restrict (guards : Bool) (known : Test → Option Bool) :
    Decision → Decision
  | decision@(verdict _) => decision
  | choice guard condition yes no =>
    let guard := if guards then guard.restrict known else guard
    let condition := if guards then condition else condition.restrict known
    match guard, condition with
    | .constant false, _ | _, .constant false => no.restrict guards known
    | .constant true, .constant true => yes.restrict guards known
    | _, _ => choose guard condition (yes.restrict guards known) (no.restrict guards known)

/-- The outcome of a test, if it follows from `first ≤ word ≤ last`. -/
def Test.within (word : Word) (first last : UInt32) (test : Test) : Option Bool :=
  match test.right with
  | .word _ => none
  | .constant k =>
    if test.left = word then
      if first = last then some (test.comparison.holds first k)
      else
        match test.comparison with
        | .eq => if k < first ∨ last < k then some false else none
        | .ge => if k ≤ first then some true else if last < k then some false else none
        | .gt => if k < first then some true else if last ≤ k then some false else none
        | .set => none
    else if first = last ∧ word.index = test.left.index ∧ word.mask = allBits then
      some (test.comparison.holds (first &&& test.left.mask) k)
    else none

/-- Whether the test's outcome changes at no more than two values of its word. -/
def Test.isRange : Test → Bool
  | ⟨_, .set, _⟩ | ⟨_, _, .word _⟩ => false
  | _ => true

/-- Adds the values of `word` at which a test's outcome differs from that at the value below. -/
def Test.addCuts (word : Word) (cuts : List UInt32) (test : Test) : List UInt32 :=
  if test.left = word then
    match test.comparison, test.right with
    | .eq, .constant k => k :: (k + 1) :: cuts
    | .ge, .constant k => k :: cuts
    | .gt, .constant k => (k + 1) :: cuts
    | _, _ => cuts
  else cuts

/-- Adds the cuts of all the decision's tests. -/
def Decision.addCuts (word : Word) (cuts : List UInt32) : Decision → List UInt32
  | verdict _ => cuts
  | choice guard condition yes no =>
    let tests := if word.isStatic then guard else condition
    no.addCuts word (yes.addCuts word (tests.fold (Test.addCuts word) cuts))

/-- The cuts that lie inside the word's range, ascending. -/
def Decision.cuts (word : Word) (decision : Decision) : Array UInt32 :=
  ((decision.addCuts word []).mergeSort).foldl (init := #[]) fun cuts cut =>
    if cuts.back?.getD 0 < cut ∧ cut ≤ word.mask then cuts.push cut else cuts

/-- What happens when a word lies from `first` to `last`. -/
structure Piece (α : Type) where
  /-- The lowest value. -/
  first : UInt32
  /-- The highest value. -/
  last : UInt32
  /-- What happens. -/
  target : α

/-- Splits the values from `first` to `last` at the cuts from `start` up to `stop`, and puts the
pieces before `later`. Halving keeps the work near linear, since each half drops the tests that it
settles. Fails once the pieces' sizes exceed `budget`, and else returns what is left of it. -/
def Decision.split (word : Word) (cuts : Array UInt32) (start stop : Nat) (first last : UInt32)
    (decision : Decision) (later : List (Piece Decision)) (budget : Nat) :
    Option (List (Piece Decision) × Nat) :=
  let decision := decision.restrict word.isStatic (Test.within word first last)
  if start < stop ∧ !decision matches verdict _ then
    let middle := (start + stop) / 2
    let cut := cuts[middle]!
    (decision.split word cuts (middle + 1) stop cut last later budget).bind fun (later, budget) =>
      decision.split word cuts start middle first (cut - 1) later budget
  else
    -- The 2 pays for laying the piece out.
    let cost := decision.size + 2
    if cost ≤ budget then some (⟨first, last, decision⟩ :: later, budget - cost) else none
termination_by stop - start

end Surety.Compile
