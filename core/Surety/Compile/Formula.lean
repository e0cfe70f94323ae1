module

public import Surety.Spec.Bpf

/-!
The compiler's first form: a policy in terms of the 32-bit tests that one BPF jump can make.
-/

@[expose] public section

namespace Surety.Compile

/-- The mask that keeps a whole word. -/
abbrev allBits : UInt32 := 0xffffffff

/-- A word of the call, masked. -/
structure Word where
  /-- Which of the sixteen. -/
  index : Fin 16
  /-- The bits kept. -/
  mask : UInt32 := allBits
  deriving DecidableEq, Hashable

/-- The call number. -/
def Word.number : Word := { index := 0 }

/-- The architecture. -/
def Word.arch : Word := { index := 1 }

/-- Whether Linux's cache knows the word: it is the call number or the architecture. -/
def Word.isStatic (word : Word) : Bool := word.index.val < 2

/-- A 32-bit operand. -/
inductive Half
  /-- A number. -/ | constant (value : UInt32)
  /-- A word of the call. -/ | word (word : Word)
  deriving DecidableEq, Hashable

/-- What one conditional jump tests. -/
structure Test where
  /-- What the accumulator must hold. -/
  left : Word
  /-- The jump. -/
  comparison : Bpf.Comparison
  /-- Its constant, or what the index register must hold. -/
  right : Half
  deriving DecidableEq, Hashable

/-- Tests, combined from left to right with short circuits. -/
inductive Formula
  /-- Always, or never. -/ | constant (value : Bool)
  /-- One test. -/ | test (test : Test)
  /-- Negation. -/ | not (inner : Formula)
  /-- Both. -/ | and (first second : Formula)
  /-- Either. -/ | or (first second : Formula)
  deriving DecidableEq, Hashable

namespace Formula

/-- `not`, with constants folded. -/
def negate : Formula → Formula
  | constant value => constant !value
  | inner => not inner

/-- `and`, with constants folded. -/
def both : Formula → Formula → Formula
  | constant false, _ | _, constant false => constant false
  | constant true, other | other, constant true => other
  | first, second => and first second

/-- `or`, with constants folded. -/
def either : Formula → Formula → Formula
  | constant true, _ | _, constant true => constant true
  | constant false, other | other, constant false => other
  | first, second => or first second

/-- The test that is made first. -/
def first? : Formula → Option Test
  | constant _ => none
  | test t => some t
  | not first | and first _ | or first _ => first.first?

/-- Folds over the tests. -/
@[specialize] def fold {α : Type} (visit : α → Test → α) (init : α) : Formula → α
  | constant _ => init
  | test t => visit init t
  | not inner => inner.fold visit init
  | and first second | or first second => second.fold visit (first.fold visit init)

/-- How many tests there are. -/
def size (formula : Formula) : Nat := formula.fold (fun count _ => count + 1) 0

end Formula

/-- How a verdict is reached. -/
inductive Decision
  /-- Return this value. -/
  | verdict (code : UInt32)
  /-- `yes` if `guard` and then `condition` hold, else `no`. Guards test the architecture and the
  call number, and conditions test arguments, so a pass over one kind can leave the other alone. -/
  | choice (guard condition : Formula) (yes no : Decision)
  deriving DecidableEq, Hashable

namespace Decision

/-- The test that is made first. -/
def first? : Decision → Option Test
  | verdict _ => none
  | choice guard condition _ _ =>
    match guard with
    | .constant true => condition.first?
    | _ => guard.first?

/-- How many tests and verdicts there are. -/
def size : Decision → Nat
  | verdict _ => 1
  | choice guard condition yes no => guard.size + condition.size + yes.size + no.size

end Decision

end Surety.Compile
