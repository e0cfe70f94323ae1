module

public import Surety.Jit.Fixed.Field
public import Surety.Spec.Arm64.Instruction

/-! From arm64 instructions to their words. -/

@[expose] public section

namespace Surety.Arm64

open Jit.Fixed

/-- The `sf` field. -/
def Width.field : Width → Nat
  | .w => 0
  | .x => 1

/-- The `opc` field. -/
def MoveOp.field : MoveOp → Nat
  | .movn => 0
  | .movz => 2
  | .movk => 3

/-- The `op` and `S` fields. -/
def AddOp.field : AddOp → Nat
  | .add => 0
  | .adds => 1
  | .sub => 2
  | .subs => 3

/-- The `opc` field. -/
def LogicOp.field : LogicOp → Nat
  | .and => 0
  | .orr => 1
  | .eor => 2
  | .ands => 3

/-- The `opcode` field. -/
def BinaryOp.field : BinaryOp → Nat
  | .udiv => 2
  | .lslv => 8
  | .lsrv => 9

/-- The `L` field. -/
def Transfer.field : Transfer → Nat
  | .store => 0
  | .load => 1

/-- The `cond` field. -/
def Condition.field : Condition → Nat
  | .eq => 0
  | .ne => 1
  | .hs => 2
  | .lo => 3
  | .hi => 8
  | .ls => 9

/-- Whether every operand fits its field. -/
def Instruction.Encodable : Instruction → Prop
  | .moveWide _ _ imm _ => imm < 0x10000
  | .addImmediate _ _ _ _ imm _ => imm < 0x1000
  | .logicImmediate _ _ _ immr imms => immr < 32 ∧ imms < 64 ∧ (bitmask immr imms).isSome
  | .ubfm _ _ immr imms => immr < 32 ∧ imms < 32
  | .ccmp _ imm => imm < 32
  | .access _ _ _ _ index => index < 0x1000
  | .loadUnscaled _ _ _ offset => offset < 0x100
  | .stp _ _ index => -64 ≤ index ∧ index < 64
  | .ldp t₁ t₂ index => -64 ≤ index ∧ index < 64 ∧ t₁ ≠ t₂
  | .b offset | .bl offset => -0x2000000 ≤ offset ∧ offset < 0x2000000
  | .bCond _ offset => -0x40000 ≤ offset ∧ offset < 0x40000
  | .testSign _ _ offset => -0x2000 ≤ offset ∧ offset < 0x2000
  | _ => True

/-- The word for an instruction that is `Encodable`, from its highest bits to its lowest. -/
@[inline] def Instruction.encode : Instruction → Nat
  | .moveWide op d imm high =>
    0 ‖ (2, op.field) ‖ (7, 0b1001010) ‖ (1, high.toNat) ‖ (16, imm) ‖ (5, d)
  | .addImmediate width op d n imm shifted =>
    0 ‖ (1, width.field) ‖ (2, op.field) ‖ (6, 0b100010) ‖ (1, shifted.toNat) ‖ (12, imm) ‖
      (5, n) ‖ (5, d)
  | .addRegister width op d n m =>
    0 ‖ (1, width.field) ‖ (2, op.field) ‖ (8, 0b01011000) ‖ (5, m) ‖ (6, 0) ‖ (5, n) ‖ (5, d)
  | .logicImmediate op d n immr imms =>
    0 ‖ (2, op.field) ‖ (8, 0b10010000) ‖ (5, immr) ‖ (6, imms) ‖ (5, n) ‖ (5, d)
  | .logicRegister width op d n m =>
    0 ‖ (1, width.field) ‖ (2, op.field) ‖ (8, 0b01010000) ‖ (5, m) ‖ (6, 0) ‖ (5, n) ‖ (5, d)
  | .ubfm d n immr imms => 0b01010011000 ‖ (5, immr) ‖ (1, 0) ‖ (5, imms) ‖ (5, n) ‖ (5, d)
  | .ccmp n imm => 0b01111010010 ‖ (5, imm) ‖ (6, 0b000110) ‖ (5, n) ‖ (5, 4)
  | .binary op d n m => 0b00011010110 ‖ (5, m) ‖ (6, op.field) ‖ (5, n) ‖ (5, d)
  | .madd d n m a => 0b00011011000 ‖ (5, m) ‖ (1, 0) ‖ (5, a) ‖ (5, n) ‖ (5, d)
  | .msub d n m a => 0b00011011000 ‖ (5, m) ‖ (1, 1) ‖ (5, a) ‖ (5, n) ‖ (5, d)
  | .rev d n => 0b0101101011000000000010 ‖ (5, n) ‖ (5, d)
  | .rev16 d n => 0b0101101011000000000001 ‖ (5, n) ‖ (5, d)
  | .access transfer scale t n index =>
    0 ‖ (2, scale) ‖ (7, 0b1110010) ‖ (1, transfer.field) ‖ (12, index) ‖ (5, n) ‖ (5, t)
  | .loadIndexed scale t n m =>
    0 ‖ (2, scale) ‖ (9, 0b111000011) ‖ (5, m) ‖ (6, 0b010010) ‖ (5, n) ‖ (5, t)
  | .loadUnscaled scale t n offset =>
    0 ‖ (2, scale) ‖ (10, 0b1110000100) ‖ (8, offset) ‖ (2, 0) ‖ (5, n) ‖ (5, t)
  | .stp t₁ t₂ index => 0b1010100110 ‖ signed 7 index ‖ (5, t₂) ‖ (5, 31) ‖ (5, t₁)
  | .ldp t₁ t₂ index => 0b1010100011 ‖ signed 7 index ‖ (5, t₂) ‖ (5, 31) ‖ (5, t₁)
  | .b offset => 0b000101 ‖ signed 26 offset
  | .bl offset => 0b100101 ‖ signed 26 offset
  | .bCond condition offset => 0b01010100 ‖ signed 19 offset ‖ (5, condition.field)
  | .testSign set t offset => 0b1011011 ‖ (1, set.toNat) ‖ (5, 31) ‖ signed 14 offset ‖ (5, t)
  | .ret => 0xd65f03c0
  | .bti => 0xd503245f
  | .paciasp => 0xd503233f
  | .autiasp => 0xd50323bf

end Surety.Arm64
