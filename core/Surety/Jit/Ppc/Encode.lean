module

public import Surety.Jit.Fixed.Field
public import Surety.Spec.Ppc.Instruction

/-! From PowerPC instructions to their words. -/

@[expose] public section

namespace Surety.Ppc

open Jit.Fixed

/-- Whether every operand fits its field. -/
@[simp] def Instruction.Encodable : Instruction → Prop
  | .addi _ t a imm | .logicImmediate _ a t imm | .load _ t a imm => t < 32 ∧ a < 32 ∧ imm < 0x10000
  | .arithmetic _ t a c | .logic _ _ a t c | .shift _ a t c | .loadIndexed _ t a c =>
    t < 32 ∧ a < 32 ∧ c < 32
  | .neg t a | .cmplw t a => t < 32 ∧ a < 32
  | .shiftImmediate op a s count => s < 32 ∧ a < 32 ∧ count < 32 ∧ (op = .srw → count ≠ 0)
  | .cmplwi a imm => a < 32 ∧ imm < 0x10000
  | .stw _ s a imm => s < 32 ∧ a < 32 ∧ imm < 0x10000 ∧ a ≠ 0
  | .b _ offset => -0x800000 ≤ offset ∧ offset < 0x800000
  | .bc _ _ offset => -0x2000 ≤ offset ∧ offset < 0x2000
  | .mflr | .mtlr | .blr => True

/-- A word in the D form. -/
@[inline] def immediateForm (opcode first second imm : Nat) : Nat :=
  0 ‖ (6, opcode) ‖ (5, first) ‖ (5, second) ‖ (16, imm)

/-- A word in the X form. -/
@[inline] def extendedForm (opcode first second third : Nat) (records := false) : Nat :=
  31 ‖ (5, first) ‖ (5, second) ‖ (5, third) ‖ (10, opcode) ‖ (1, records.toNat)

/-- The word of `rlwinm`. -/
@[inline] def rotationForm (a s rotation start stop : Nat) : Nat :=
  21 ‖ (5, s) ‖ (5, a) ‖ (5, rotation) ‖ (5, start) ‖ (5, stop) ‖ (1, 0)

/-- The word for an instruction that is `Encodable`. -/
@[inline] def Instruction.encode : Instruction → Nat
  | .addi shifted t a imm => immediateForm (if shifted then 15 else 14) t a imm
  | .logicImmediate op a s imm =>
    immediateForm (match op with | .and => 28 | .or => 24 | .xor => 26) s a imm
  | .arithmetic op t a c =>
    extendedForm (match op with | .add => 266 | .subf => 40 | .mullw => 235 | .divwu => 459) t a c
  | .neg t a => extendedForm 104 t a 0
  | .logic op records a s c =>
    extendedForm (match op with | .and => 28 | .or => 444 | .xor => 316) s a c records
  | .shift op a s c => extendedForm (match op with | .slw => 24 | .srw => 536) s a c
  | .shiftImmediate .slw a s count => rotationForm a s count 0 (31 - count)
  | .shiftImmediate .srw a s count => rotationForm a s (32 - count) count 31
  | .cmplw a c => extendedForm 32 0 a c
  | .cmplwi a imm => immediateForm 10 0 a imm
  | .load size t a imm =>
    immediateForm (match size with | .lbz => 34 | .lhz => 40 | .lwz => 32) t a imm
  | .loadIndexed size t a c =>
    extendedForm (match size with | .lbz => 87 | .lhz => 279 | .lwz => 23) t a c
  | .stw updates s a imm => immediateForm (if updates then 37 else 36) s a imm
  | .mflr => 0x7c0802a6
  | .mtlr => 0x7c0803a6
  | .b links offset => 18 ‖ signed 24 offset ‖ (1, 0) ‖ (1, links.toNat)
  | .bc bit value offset =>
    16 ‖ (5, if value then 12 else 4) ‖ (5, match bit with | .lt => 0 | .gt => 1 | .eq => 2) ‖
      signed 14 offset ‖ (2, 0)
  | .blr => 0x4e800020

end Surety.Ppc
