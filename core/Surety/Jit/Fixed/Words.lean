module

public import Surety.Jit.Buffer
public import Surety.Jit.Fixed.Field

/-! From instructions of four bytes to their bytes, in a list or in a buffer. -/

@[expose] public section

namespace Surety.Jit.Fixed

variable {Instruction : Type}

/-- The bytes of some instructions. -/
@[specialize] def toBytes (order : ByteOrder) (encode : Instruction → Nat) :
    List Instruction → List UInt8
  | [] => []
  | instruction :: rest => wordBytes order (encode instruction) (toBytes order encode rest)

@[simp] theorem length_toBytes {order encode} {code : List Instruction} :
    (toBytes order encode code).length = 4 * code.length := by
  cases order <;> fun_induction toBytes <;> simp [wordBytes, withBytes, Nat.mul_add, *]

/-- Writes a word's bytes, last first. -/
@[inline] def pushWord (order : ByteOrder) (buffer : ByteArray) (word : Nat) : ByteArray :=
  withBytes order word fun b₀ b₁ b₂ b₃ => buffer.push b₃ |>.push b₂ |>.push b₁ |>.push b₀

/-- Writes those of some instructions. -/
@[specialize] def pushWords (order : ByteOrder) (encode : Instruction → Nat) (buffer : ByteArray) :
    @& List Instruction → ByteArray
  | [] => buffer
  -- Without this case Lean's compiler borrows the buffer.
  | [instruction] => pushWord order buffer (encode instruction)
  | instruction :: rest => pushWord order (pushWords order encode buffer rest) (encode instruction)

theorem pushWords_eq (order encode buffer) (instructions : List Instruction) :
    pushWords order encode buffer instructions =
      pushReversed buffer (toBytes order encode instructions) := by
  cases order <;> fun_induction pushWords <;>
    simp only [toBytes, wordBytes, withBytes, pushWord, pushReversed_cons, *] <;> rfl

theorem pushWords_append (order encode buffer) (first later : List Instruction) :
    pushWords order encode buffer (first ++ later) =
      pushWords order encode (pushWords order encode buffer later) first := by
  have cons (buffer instruction rest) : pushWords order encode buffer (instruction :: rest) =
      pushWord order (pushWords order encode buffer rest) (encode instruction) := by
    cases rest <;> rfl
  induction first with
  | nil => rfl
  | cons _ _ ih => rw [List.cons_append, cons, ih, cons]

/-- Writes a word's bytes, first to last. -/
@[inline] def appendWord (order : ByteOrder) (buffer : ByteArray) (word : Nat) : ByteArray :=
  withBytes order word fun b₀ b₁ b₂ b₃ => buffer.push b₀ |>.push b₁ |>.push b₂ |>.push b₃

/-- Writes those of some instructions. -/
@[specialize] def appendWords (order : ByteOrder) (encode : Instruction → Nat)
    (buffer : ByteArray) : @& List Instruction → ByteArray
  | [] => buffer
  | instruction :: rest =>
    appendWords order encode (appendWord order buffer (encode instruction)) rest

theorem appendWords_eq (order encode buffer) (instructions : List Instruction) :
    appendWords order encode buffer instructions =
      pushAll buffer (toBytes order encode instructions) := by
  induction instructions generalizing buffer with
  | nil => rfl
  | cons _ _ ih => cases order <;> exact ih _

end Surety.Jit.Fixed
