module

public import Surety.Jit.Arm.Encode
public import Surety.Spec.Arm.Decode
import Surety.Jit.Fixed.FieldProof

/-! Decoding inverts encoding. -/

namespace Surety.Arm

open Jit.Fixed

theorem Condition.of_field (condition : Condition) :
    condition.field < 2 ^ 4 ∧ conditionOf condition.field = some condition := by
  cases condition <;> decide

theorem Shift.of_field (shift : Shift) :
    shift.field < 4 ∧ [Shift.lsl, .lsr][shift.field]? = some shift := by cases shift <;> decide

theorem register_mod {number : Nat} (fits : number < 15) : number % 16 = number := by omega

public theorem encode_lt (instruction : Instruction) : instruction.encode < 2 ^ 32 := by
  have := instruction.condition.of_field.1
  unfold Instruction.encode Operation.encode Operand.encode signed
  repeat' split
  all_goals
    repeat with_reducible refine appendField_lt _ ?_ (by decide)
    exact this

attribute [local simp] register_mod

/-- The words with a second operand. -/
theorem decode_operand {divides condition opcode setsFlags n d word} {operand : Operand}
    (fits : operand.Encodable) (is : word = operand.encode condition opcode setsFlags n d)
    (sets : bits opcode 3 2 = 2 → setsFlags = 1) :
    decodeOperation divides word = decodeData word operand ∧ bits word 31 28 = bits condition 3 0 ∧
      bits word 24 21 = bits opcode 3 0 ∧ bits word 20 20 = bits setsFlags 0 0 ∧
      bits word 19 16 = bits n 3 0 ∧ bits word 15 12 = bits d 3 0 := by
  subst is
  have plain : ¬(opcode / 4 % 4 = 2 ∧ setsFlags % 2 = 0) := by simp only [bits] at sets; omega
  clear sets
  cases operand <;> simp only [Operand.encode, Operand.Encodable] at fits ⊢
  case immediate => read_fields [decodeOperation, decodeOperand]
  all_goals
    have ⟨_, _⟩ := Shift.of_field ‹_›
    read_fields [decodeOperation, decodeOperand, registerAt]

theorem decodeOperation_encode {divides condition} {operation : Operation}
    (fits : operation.Encodable divides) :
    decodeOperation divides (operation.encode condition) = some operation ∧
      bits (operation.encode condition) 31 28 = bits condition 3 0 := by
  cases operation <;> simp only [Operation.Encodable] at fits
  case data op _ _ _ =>
    rw [Operation.encode]
    simp only [decodeData, registerAt, Nat.reduceAdd,
      decode_operand (divides := divides) (opcode := op.field) (setsFlags := 0) fits.2.2 rfl
        (by cases op <;> decide)]
    cases op <;> simp [bits, DataOp.field, List.lookup, fits]
  case move inverted _ _ =>
    rw [Operation.encode]
    simp only [decodeData, registerAt, Nat.reduceAdd, decode_operand (divides := divides)
      (opcode := if inverted then 15 else 13) (setsFlags := 0) fits.2 rfl
        (by cases inverted <;> decide)]
    cases inverted <;> simp [bits, fits]
  case cmp | tst =>
    rw [Operation.encode]
    simp only [decodeData, registerAt, Nat.reduceAdd,
      decode_operand (divides := divides) (setsFlags := 1) fits.2 rfl fun _ => rfl]
    simp [bits, fits]
  case' moveHalf it _ _ | load it _ _ _ | loadIndexed it _ _ _ | b it _ => cases it
  all_goals
    try simp only [reduceCtorEq, ↓reduceIte] at fits
    simp only [Operation.encode]
    read_fields [decodeOperation, decodeAccess, decodeExtra, registerAt]
    try omega

public theorem decode_encode {divides} {instruction : Instruction}
    (fits : instruction.operation.Encodable divides) :
    decode divides instruction.encode = some instruction := by
  have ⟨small, known⟩ := instruction.condition.of_field
  simp only [decode, Instruction.encode, decodeOperation_encode fits]
  simp [bits, Nat.mod_eq_of_lt small, known]

end Surety.Arm
