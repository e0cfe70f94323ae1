module

public import Surety.Spec.Ppc.Instruction
public import Surety.Spec.Word

/-!
From words to PowerPC instructions, after the opcode maps of the Power ISA. Here bit 0 is the least
significant, which that book calls bit 31.
-/

@[expose] public section

namespace Surety.Ppc

/-- The instructions with primary opcode 31. -/
def decodeExtended (word : Nat) : Option Instruction :=
  let bits := bits word
  let (first, second, third, opcode) := (bits 25 21, bits 20 16, bits 15 11, bits 10 1)
  if let some op := [(28, LogicOp.and), (444, .or), (316, .xor)].lookup opcode then
    some (.logic op (bits 0 0 = 1) second first third)
  else if bits 0 0 = 1 then none
  else if let some op :=
      [(266, ArithmeticOp.add), (40, .subf), (235, .mullw), (459, .divwu)].lookup opcode then
    some (.arithmetic op first second third)
  else if let some op := [(24, Shift.slw), (536, .srw)].lookup opcode then
    some (.shift op second first third)
  else if let some size := [(87, Load.lbz), (279, .lhz), (23, .lwz)].lookup opcode then
    some (.loadIndexed size first second third)
  else if opcode = 32 ∧ first = 0 then some (.cmplw second third)
  else if opcode = 104 ∧ third = 0 then some (.neg first second)
  else if word = 0x7c0802a6 then some .mflr
  else if word = 0x7c0803a6 then some .mtlr
  else none

/-- The forms of `rlwinm` that are plain shifts. -/
def decodeRotation (word : Nat) : Option Instruction :=
  let bits := bits word
  let (s, a, rotation, start, stop) := (bits 25 21, bits 20 16, bits 15 11, bits 10 6, bits 5 1)
  if bits 0 0 = 1 then none
  else if start = 0 ∧ rotation + stop = 31 then some (.shiftImmediate .slw a s rotation)
  else if stop = 31 ∧ rotation + start = 32 then some (.shiftImmediate .srw a s start)
  else none

/-- Branches. -/
def decodeBranch (word : Nat) : Option Instruction :=
  let bits := bits word
  if bits 31 26 = 18 ∧ bits 1 1 = 0 then some (.b (bits 0 0 = 1) (signedBits word 25 2))
  else if bits 31 26 = 16 ∧ bits 1 0 = 0 then do
    let value ← [(12, true), (4, false)].lookup (bits 25 21)
    some (.bc (← [Bit.lt, .gt, .eq][bits 20 16]?) value (signedBits word 15 2))
  else if word = 0x4e800020 then some .blr
  else none

/-- The instruction that a word encodes, if it is one of ours. -/
def decode (word : Nat) : Option Instruction :=
  let bits := bits word
  let (opcode, first, second, imm) := (bits 31 26, bits 25 21, bits 20 16, bits 15 0)
  if opcode = 31 then decodeExtended word
  else if opcode = 21 then decodeRotation word
  else if opcode = 14 ∨ opcode = 15 then some (.addi (opcode = 15) first second imm)
  else if opcode = 10 ∧ first = 0 then some (.cmplwi second imm)
  else if opcode = 36 ∨ opcode = 37 ∧ second ≠ 0 then some (.stw (opcode = 37) first second imm)
  else if let some op := [(28, LogicOp.and), (24, .or), (26, .xor)].lookup opcode then
    some (.logicImmediate op second first imm)
  else if let some size := [(34, Load.lbz), (40, .lhz), (32, .lwz)].lookup opcode then
    some (.load size first second imm)
  else decodeBranch word

end Surety.Ppc
