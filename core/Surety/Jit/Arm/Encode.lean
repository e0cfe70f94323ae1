module

public import Surety.Jit.Fixed.Field
public import Surety.Spec.Arm.Instruction

/-! From A32 instructions to their words. -/

@[expose] public section

namespace Surety.Arm

open Jit.Fixed

/-- The `cond` field. -/
@[inline] def Condition.field : Condition → Nat
  | .eq => 0
  | .ne => 1
  | .hs => 2
  | .lo => 3
  | .mi => 4
  | .pl => 5
  | .hi => 8
  | .ls => 9
  | .al => 14

/-- The `type` field. -/
def Shift.field : Shift → Nat
  | .lsl => 0
  | .lsr => 1

/-- The `opcode` field. -/
def DataOp.field : DataOp → Nat
  | .and => 0
  | .eor => 1
  | .sub => 2
  | .rsb => 3
  | .add => 4
  | .orr => 12

/-- Whether every part fits its field. -/
@[simp] def Operand.Encodable : Operand → Prop
  | .immediate byte rotation => byte < 0x100 ∧ rotation < 16
  | .shifted m shift amount => m < 15 ∧ amount < 32 ∧ ¬(shift = .lsr ∧ amount = 0)
  | .shiftedBy m _ s => m < 15 ∧ s < 15

/-- The same, on a processor that `divides` or not. -/
@[simp] def Operation.Encodable (divides : Bool) : Operation → Prop
  | .data _ d n operand => d < 15 ∧ n < 15 ∧ operand.Encodable
  | .move _ r operand | .cmp r operand | .tst r operand => r < 15 ∧ operand.Encodable
  | .moveHalf _ d imm => d < 15 ∧ imm < 0x10000
  | .mul d n m | .loadIndexed _ d n m => d < 15 ∧ n < 15 ∧ m < 15
  | .mls d n m a => d < 15 ∧ n < 15 ∧ m < 15 ∧ a < 15
  | .udiv d n m => d < 15 ∧ n < 15 ∧ m < 15 ∧ divides
  | .rev d m | .rev16 d m => d < 15 ∧ m < 15
  | .load size t n offset => t < 15 ∧ n < 15 ∧ offset < if size = .ldrh then 0x100 else 0x1000
  | .str t n offset => t < 15 ∧ n < 15 ∧ offset < 0x1000
  | .b _ offset => -0x7ffffe ≤ offset ∧ offset < 0x800002
  | .bx m => m < 15

/-- The word of arithmetic, a move or a comparison. -/
@[inline] def Operand.encode (condition opcode setsFlags n d : Nat) : Operand → Nat
  | .immediate byte rotation =>
    condition ‖ (3, 1) ‖ (4, opcode) ‖ (1, setsFlags) ‖ (4, n) ‖ (4, d) ‖ (4, rotation) ‖ (8, byte)
  | .shifted m shift amount =>
    condition ‖ (3, 0) ‖ (4, opcode) ‖ (1, setsFlags) ‖ (4, n) ‖ (4, d) ‖ (5, amount) ‖
      (2, shift.field) ‖ (1, 0) ‖ (4, m)
  | .shiftedBy m shift s =>
    condition ‖ (3, 0) ‖ (4, opcode) ‖ (1, setsFlags) ‖ (4, n) ‖ (4, d) ‖ (4, s) ‖ (1, 0) ‖
      (2, shift.field) ‖ (1, 1) ‖ (4, m)

/-- The word for an operation that is `Encodable`, from its highest bits to its lowest. -/
@[inline] def Operation.encode (condition : Nat) : Operation → Nat
  | .data op d n operand => operand.encode condition op.field 0 n d
  | .move inverted d operand => operand.encode condition (if inverted then 15 else 13) 0 0 d
  | .cmp n operand => operand.encode condition 10 1 n 0
  | .tst n operand => operand.encode condition 8 1 n 0
  | .moveHalf top d imm =>
    condition ‖ (8, if top then 0x34 else 0x30) ‖ (4, imm / 0x1000) ‖ (4, d) ‖ (12, imm)
  | .mul d n m => condition ‖ (8, 0) ‖ (4, d) ‖ (4, 0) ‖ (4, m) ‖ (4, 9) ‖ (4, n)
  | .mls d n m a => condition ‖ (8, 6) ‖ (4, d) ‖ (4, a) ‖ (4, m) ‖ (4, 9) ‖ (4, n)
  | .udiv d n m => condition ‖ (8, 0x73) ‖ (4, d) ‖ (4, 15) ‖ (4, m) ‖ (4, 1) ‖ (4, n)
  | .rev d m => condition ‖ (12, 0x6bf) ‖ (4, d) ‖ (8, 0xf3) ‖ (4, m)
  | .rev16 d m => condition ‖ (12, 0x6bf) ‖ (4, d) ‖ (8, 0xfb) ‖ (4, m)
  | .load .ldrh t n offset =>
    condition ‖ (8, 0x1d) ‖ (4, n) ‖ (4, t) ‖ (4, offset / 16) ‖ (4, 0xb) ‖ (4, offset)
  | .load size t n offset =>
    condition ‖ (8, if size = .ldrb then 0x5d else 0x59) ‖ (4, n) ‖ (4, t) ‖ (12, offset)
  | .loadIndexed .ldrh t n m => condition ‖ (8, 0x19) ‖ (4, n) ‖ (4, t) ‖ (8, 0xb) ‖ (4, m)
  | .loadIndexed size t n m =>
    condition ‖ (8, if size = .ldrb then 0x7d else 0x79) ‖ (4, n) ‖ (4, t) ‖ (8, 0) ‖ (4, m)
  | .str t n offset => condition ‖ (8, 0x58) ‖ (4, n) ‖ (4, t) ‖ (12, offset)
  | .b links offset => condition ‖ (3, 0b101) ‖ (1, links.toNat) ‖ signed 24 (offset - 2)
  | .bx m => condition ‖ (24, 0x12fff1) ‖ (4, m)

/-- The word for an instruction. -/
@[inline] def Instruction.encode (instruction : Instruction) : Nat :=
  instruction.operation.encode instruction.condition.field

end Surety.Arm
