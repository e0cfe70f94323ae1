module

public import Surety.Spec.Arm.Instruction
public import Surety.Spec.Word

/-! From words to A32 instructions, after the encoding tables of Arm's manual for ARMv7-A. -/

@[expose] public section

namespace Surety.Arm

/-- The register whose number starts at bit `low`, unless it is the `pc`. -/
@[inline] def registerAt (word low : Nat) : Option Nat :=
  if bits word (low + 3) low < 15 then some (bits word (low + 3) low) else none

/-- The condition that a `cond` field selects. -/
def conditionOf (field : Nat) : Option Condition :=
  [(0, .eq), (1, .ne), (2, .hs), (3, .lo), (4, .mi), (5, .pl), (8, .hi), (9, .ls), (14, .al)].lookup
    field

/-- The second operand of arithmetic. -/
def decodeOperand (word : Nat) : Option Operand :=
  let bits := bits word
  if bits 25 25 = 1 then some (.immediate (bits 7 0) (bits 11 8))
  else do
    let shift ← [Shift.lsl, .lsr][bits 6 5]?
    if bits 4 4 = 1 then some (.shiftedBy (← registerAt word 0) shift (← registerAt word 8))
    else if shift = .lsr ∧ bits 11 7 = 0 then none
    else some (.shifted (← registerAt word 0) shift (bits 11 7))

/-- Arithmetic, comparisons and moves. -/
def decodeData (word : Nat) (operand : Operand) : Option Operation :=
  let bits := bits word
  if bits 20 20 = 1 then
    if bits 15 12 ≠ 0 then none
    else if bits 24 21 = 0b1000 then (registerAt word 16).map (.tst · operand)
    else if bits 24 21 = 0b1010 then (registerAt word 16).map (.cmp · operand)
    else none
  else if bits 24 21 = 0b1101 ∨ bits 24 21 = 0b1111 then
    if bits 19 16 ≠ 0 then none
    else (registerAt word 12).map (.move (bits 24 21 = 0b1111) · operand)
  else do
    let op ← [(0, .and), (1, .eor), (2, .sub), (3, .rsb), (4, .add), (12, .orr)].lookup (bits 24 21)
    some (.data op (← registerAt word 12) (← registerAt word 16) operand)

/-- What lies among arithmetic, with bits 7 and 4 set: multiplications, and loads of two bytes. -/
def decodeExtra (word : Nat) : Option Operation :=
  let (bits, register) := (bits word, registerAt word)
  if bits 7 4 = 0b1001 then
    if bits 27 20 = 0x00 ∧ bits 15 12 = 0 then do
      some (.mul (← register 16) (← register 0) (← register 8))
    else if bits 27 20 = 0x06 then do
      some (.mls (← register 16) (← register 0) (← register 8) (← register 12))
    else none
  else if bits 7 4 ≠ 0b1011 then none
  else if bits 27 20 = 0x1d then do
    some (.load .ldrh (← register 12) (← register 16) (16 * bits 11 8 + bits 3 0))
  else if bits 27 20 = 0x19 ∧ bits 11 8 = 0 then do
    some (.loadIndexed .ldrh (← register 12) (← register 16) (← register 0))
  else none

/-- Other loads and stores, and what lies among them. -/
def decodeAccess (divides : Bool) (word : Nat) : Option Operation :=
  let (bits, register) := (bits word, registerAt word)
  let size := if bits 22 22 = 1 then Load.ldrb else .ldr
  if bits 27 20 = 0x59 ∨ bits 27 20 = 0x5d then do
    some (.load size (← register 12) (← register 16) (bits 11 0))
  else if bits 27 20 = 0x58 then do some (.str (← register 12) (← register 16) (bits 11 0))
  else if (bits 27 20 = 0x79 ∨ bits 27 20 = 0x7d) ∧ bits 11 4 = 0 then do
    some (.loadIndexed size (← register 12) (← register 16) (← register 0))
  else if bits 27 20 = 0x73 ∧ bits 15 12 = 15 ∧ bits 7 4 = 1 ∧ divides then do
    some (.udiv (← register 16) (← register 0) (← register 8))
  else if bits 27 20 = 0x6b ∧ bits 19 16 = 15 ∧ bits 11 4 = 0xf3 then do
    some (.rev (← register 12) (← register 0))
  else if bits 27 20 = 0x6b ∧ bits 19 16 = 15 ∧ bits 11 4 = 0xfb then do
    some (.rev16 (← register 12) (← register 0))
  else none

/-- All but the condition. -/
def decodeOperation (divides : Bool) (word : Nat) : Option Operation :=
  let bits := bits word
  -- The processor counts from two instructions on.
  if bits 27 26 = 0b10 ∧ bits 25 25 = 1 then some (.b (bits 24 24 = 1) (signedBits word 23 0 + 2))
  else if bits 27 26 = 0b01 then decodeAccess divides word
  else if bits 27 26 ≠ 0 then none
  else if bits 25 25 = 0 ∧ bits 4 4 = 1 ∧ bits 7 7 = 1 then decodeExtra word
  -- Here would be comparisons that set no flags.
  else if bits 24 23 = 0b10 ∧ bits 20 20 = 0 then
    if bits 25 25 = 1 ∧ bits 21 21 = 0 then
      (registerAt word 12).map (.moveHalf (bits 22 22 = 1) · (0x1000 * bits 19 16 + bits 11 0))
    else if bits 27 4 = 0x12fff1 then (registerAt word 0).map .bx
    else none
  else (decodeOperand word).bind (decodeData word)

/-- The instruction that a word encodes, if it is one of ours. Only a processor that `divides` has
`udiv`. -/
def decode (divides : Bool) (word : Nat) : Option Instruction := do
  some ⟨← decodeOperation divides word, ← conditionOf (bits word 31 28)⟩

end Surety.Arm
