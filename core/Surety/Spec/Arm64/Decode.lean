module

public import Surety.Spec.Arm64.Instruction
public import Surety.Spec.Word

/-! From bytes to arm64 instructions, after the encoding index of Arm's manual. -/

@[expose] public section

namespace Surety.Arm64

/-- The register whose number starts at bit `low`. -/
@[inline] def registerAt (word low : Nat) : Register := .ofNat 32 (bits word (low + 4) low)

/-- The width that the `sf` bit selects. -/
def widthOf (sf : Nat) : Width := if sf = 1 then .x else .w

/-- The addition that the `op` and `S` bits select. -/
def addOp (field : Nat) : Option AddOp := [.add, .adds, .sub, .subs][field]?

/-- The bitwise operation that the `opc` field selects. -/
def logicOp (field : Nat) : Option LogicOp := [.and, .orr, .eor, .ands][field]?

/-- The condition that a `cond` field selects. -/
def conditionOf (field : Nat) : Option Condition :=
  [(0, .eq), (1, .ne), (2, .hs), (3, .lo), (8, .hi), (9, .ls)].lookup field

/-- Data processing with an immediate. -/
def decodeImmediate (word : Nat) : Option Instruction :=
  let bits := bits word
  let (d, n) := (registerAt word 0, registerAt word 5)
  if bits 25 23 = 0b010 then do
    let op ← addOp (bits 30 29)
    some (.addImmediate (widthOf (bits 31 31)) op d n (bits 21 10) (bits 22 22 = 1))
  else if bits 31 31 = 1 then none
  else if bits 25 22 = 0b1010 then do
    let op ← [(0, .movn), (2, .movz), (3, .movk)].lookup (bits 30 29)
    some (.moveWide op d (bits 20 5) (bits 21 21 = 1))
  else if bits 25 21 = 0b10000 then do
    let _ ← bitmask (bits 20 16) (bits 15 10)
    some (.logicImmediate (← logicOp (bits 30 29)) d n (bits 20 16) (bits 15 10))
  else if bits 30 21 = 0b1010011000 ∧ bits 15 15 = 0 then
    some (.ubfm d n (bits 20 16) (bits 14 10))
  else none

/-- Data processing with registers. -/
def decodeRegister (word : Nat) : Option Instruction :=
  let bits := bits word
  let (d, n, a, m) := (registerAt word 0, registerAt word 5, registerAt word 10, registerAt word 16)
  if bits 28 21 = 0b01011000 ∧ bits 15 10 = 0 then do
    some (.addRegister (widthOf (bits 31 31)) (← addOp (bits 30 29)) d n m)
  else if bits 28 21 = 0b01010000 ∧ bits 15 10 = 0 then do
    some (.logicRegister (widthOf (bits 31 31)) (← logicOp (bits 30 29)) d n m)
  else if bits 31 21 = 0b01111010010 ∧ bits 15 10 = 0b000110 ∧ bits 4 0 = 4 then
    some (.ccmp n (bits 20 16))
  else if bits 31 21 = 0b00011010110 then do
    some (.binary (← [(2, .udiv), (8, .lslv), (9, .lsrv)].lookup (bits 15 10)) d n m)
  else if bits 31 21 = 0b00011011000 then
    some (if bits 15 15 = 0 then .madd d n m a else .msub d n m a)
  else if bits 31 10 = 0b0101101011000000000010 then some (.rev d n)
  else if bits 31 10 = 0b0101101011000000000001 then some (.rev16 d n)
  else none

/-- Loads and stores. -/
def decodeAccess (word : Nat) : Option Instruction :=
  let bits := bits word
  let (t, t₂) := (registerAt word 0, registerAt word 10)
  let (n, m) := (registerAt word 5, registerAt word 16)
  let scale : Fin 4 := .ofNat 4 (bits 31 30)
  if bits 28 28 = 0 then
    if bits 9 5 ≠ 31 then none
    else if bits 31 22 = 0b1010100110 then some (.stp t t₂ (signedBits word 21 15))
    -- Loading one register twice is unpredictable.
    else if bits 31 22 = 0b1010100011 ∧ t ≠ t₂ then some (.ldp t t₂ (signedBits word 21 15))
    else none
  else if bits 29 23 = 0b1110010 then
    some (.access (if bits 22 22 = 1 then .load else .store) scale t n (bits 21 10))
  else if bits 29 21 = 0b111000011 ∧ bits 15 10 = 0b010010 then some (.loadIndexed scale t n m)
  else if bits 29 20 = 0b1110000100 ∧ bits 11 10 = 0 then
    some (.loadUnscaled scale t n (bits 19 12))
  else none

/-- Branches and hints. -/
def decodeBranch (word : Nat) : Option Instruction :=
  let bits := bits word
  if bits 31 26 = 0b000101 then some (.b (signedBits word 25 0))
  else if bits 31 26 = 0b100101 then some (.bl (signedBits word 25 0))
  else if bits 31 25 = 0b1011011 ∧ bits 23 19 = 31 then
    some (.testSign (bits 24 24 = 1) (registerAt word 0) (signedBits word 18 5))
  else if bits 31 24 = 0b01010100 then do
    some (.bCond (← conditionOf (bits 4 0)) (signedBits word 23 5))
  else if word = 0xd65f03c0 then some .ret
  else if word = 0xd503245f then some .bti
  else if word = 0xd503233f then some .paciasp
  else if word = 0xd50323bf then some .autiasp
  else none

/-- The instruction that a 32-bit word encodes, if it is one of ours. -/
def decodeWord (word : Nat) : Option Instruction :=
  if bits word 28 26 = 0b100 then decodeImmediate word
  else if bits word 28 26 = 0b101 then decodeBranch word
  else if bits word 27 25 = 0b101 then decodeRegister word
  else decodeAccess word

/-- The instruction at the start of some bytes. -/
def decode (bytes : List UInt8) : Option Instruction := (firstWord bytes).bind decodeWord

end Surety.Arm64
