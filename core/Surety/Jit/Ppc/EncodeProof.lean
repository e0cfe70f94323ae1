module

public import Surety.Jit.Ppc.Encode
public import Surety.Spec.Ppc.Decode
import Surety.Jit.Fixed.FieldProof

/-! Decoding inverts encoding. -/

namespace Surety.Ppc

open Jit.Fixed

public theorem encode_lt (instruction : Instruction) : instruction.encode < 2 ^ 32 := by
  fun_cases Instruction.encode instruction <;>
    (try simp only [immediateForm, extendedForm, rotationForm, signed]) <;> fields_fit

attribute [local simp] List.lookup

variable {opcode first second third last word : Nat} {records : Bool}

theorem immediate_fields (is : immediateForm opcode first second last = word) :
    bits word 31 26 = opcode % 64 ∧ bits word 25 21 = first % 32 ∧ bits word 20 16 = second % 32 ∧
      bits word 15 0 = last % 0x10000 := by
  subst is; read_fields [immediateForm]

theorem extended_fields (is : extendedForm opcode first second third records = word) :
    bits word 31 26 = 31 ∧ bits word 25 21 = first % 32 ∧ bits word 20 16 = second % 32 ∧
      bits word 15 11 = third % 32 ∧ bits word 10 1 = opcode % 0x400 ∧
        (bits word 0 0 = 1 ↔ records) := by
  subst is; cases records <;> read_fields [extendedForm]

public theorem decode_encode {instruction : Instruction} (fits : instruction.Encodable) :
    decode instruction.encode = some instruction := by
  cases instruction <;> simp only [Instruction.Encodable] at fits
  case mflr | mtlr | blr => decide
  case b links _ =>
    cases links <;> rw [Instruction.encode] <;> read_fields [decode, decodeBranch] <;> omega
  case bc bit value _ =>
    cases bit <;> cases value <;> rw [Instruction.encode] <;> read_fields [decode, decodeBranch] <;>
      omega
  case shiftImmediate op _ _ _ =>
    cases op <;> simp at fits <;> rw [Instruction.encode, rotationForm] <;>
      read_fields [decode, decodeRotation] <;> omega
  case' addi it _ _ _ | logicImmediate it _ _ _ | arithmetic it _ _ _ | logic it _ _ _ _
    | shift it _ _ _ | load it _ _ _ | loadIndexed it _ _ _ | stw it _ _ _ => cases it
  all_goals
    generalize is : Instruction.encode _ = word
    rw [Instruction.encode] at is
    first
      | with_reducible replace is := immediate_fields is
      | with_reducible replace is := extended_fields is
    simp [decode, decodeExtended, is, Nat.mod_eq_of_lt, fits]

end Surety.Ppc
