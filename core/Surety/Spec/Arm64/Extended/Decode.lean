module

public import Surety.Spec.Arm64.Decode
public import Surety.Spec.Arm64.Extended.Instruction

/-! From bytes to the extended instructions, after the encoding index of Arm's manual. -/

@[expose] public section

namespace Surety.Arm64.Extended

/-- Data processing with an immediate. -/
def decodeImmediate (word : Nat) : Option Extended :=
  let bits := bits word
  let (d, n) := (registerAt word 0, registerAt word 5)
  if bits 31 31 = 1 ∧ bits 25 23 = 0b101 then do
    let op ← [(0, .movn), (2, .movz), (3, .movk)].lookup (bits 30 29)
    some (.moveWide op d (bits 20 5) (bits 22 21))
  else if bits 29 23 = 0b0100110 ∧ bits 22 22 = bits 31 31 ∧
      (bits 31 31 = 1 ∨ bits 21 21 = 0 ∧ bits 15 15 = 0) then
    some (.bitfield (widthOf (bits 31 31)) (bits 30 30 = 0) d n (bits 21 16) (bits 15 10))
  else none

/-- Data processing with registers. -/
def decodeRegister (word : Nat) : Option Extended :=
  let bits := bits word
  let (d, n, a, m) := (registerAt word 0, registerAt word 5, registerAt word 10, registerAt word 16)
  if bits 31 21 = 0b10001011001 ∧ bits 15 10 = 0b010000 then some (.addLowHalf d n m)
  else if bits 30 21 = 0b0011010110 then do
    let op ← [(2, .udiv), (3, .sdiv), (8, .lslv), (9, .lsrv), (10, .asrv)].lookup (bits 15 10)
    some (.binary (widthOf (bits 31 31)) op d n m)
  else if bits 31 21 = 0b10011011000 then some (.multiply (bits 15 15 = 1) d n m a)
  else if bits 31 10 = 0b1101101011000000000011 then some (.rev d n)
  else if bits 31 21 = 0b10011010100 ∧ bits 11 10 = 0 then do
    some (.csel d n m (← conditionOf (bits 15 12)))
  else none

/-- Loads, stores and atomic operations. -/
def decodeAccess (word : Nat) : Option Extended :=
  let bits := bits word
  let (t, n, s) := (registerAt word 0, registerAt word 5, registerAt word 16)
  -- With eight bytes, the encoding of a signed load is that of a prefetch.
  if bits 29 24 = 0b111000 ∧ bits 21 21 = 0 ∧ bits 10 10 = 0 ∧
      ¬(bits 31 30 = 3 ∧ bits 23 23 = 1) then do
    let direction ← [.store, .load, .loadSigned][bits 23 22]?
    -- Arm allows this one. LLVM doubts it, so it cannot be tested, and nothing emits it.
    guard ¬(direction = .load ∧ bits 11 11 = 1 ∧ t = n)
    some (.access direction (bits 11 11 = 1) (.ofNat 4 (bits 31 30)) t n (signedBits word 20 12))
  else if bits 31 31 = 0 then none
  else if bits 29 24 = 0b111000 ∧ bits 23 23 = bits 22 22 ∧ bits 21 21 = 1 ∧ bits 11 10 = 0 then do
    let op ← [(0, .ldadd), (1, .ldclr), (2, .ldeor), (3, .ldset), (8, .swp)].lookup (bits 15 12)
    some (.atomic (widthOf (bits 30 30)) op (bits 23 23 = 1) s t n)
  else if bits 29 21 = 0b001000111 ∧ bits 15 10 = 0b111111 then
    some (.casal (widthOf (bits 30 30)) s t n)
  else none

/-- Branches. -/
def decodeBranch (word : Nat) : Option Extended :=
  let bits := bits word
  if bits 31 24 = 0b01010100 then do
    let condition ← [(10, .ge), (11, .lt), (12, .gt), (13, .le)].lookup (bits 4 0)
    some (.bSigned condition (signedBits word 23 5))
  else if bits 31 25 = 0b1011010 then
    some (.testZero (bits 24 24 = 0) (registerAt word 0) (signedBits word 23 5))
  else if bits 4 0 ≠ 0 then none
  else if bits 31 10 = 0b1101011000111111000000 then some (.blr (registerAt word 5))
  else if bits 31 10 = 0b1101011001011111000000 then some (.ret (registerAt word 5))
  else none

/-- The instruction that a 32-bit word encodes. Where it is one of the JIT's, that is its name. -/
def decodeWord (word : Nat) : Option Extended :=
  if let some instruction := Arm64.decodeWord word then some (.basic instruction)
  else if bits word 31 16 = 0 then some (.udf word)
  else if bits word 28 26 = 0b100 then decodeImmediate word
  else if bits word 28 26 = 0b101 then decodeBranch word
  else if bits word 27 25 = 0b101 then decodeRegister word
  else decodeAccess word

/-- The instruction at the start of some bytes. -/
@[inline] def decode (bytes : List UInt8) : Option Extended := (firstWord bytes).bind decodeWord

end Surety.Arm64.Extended
