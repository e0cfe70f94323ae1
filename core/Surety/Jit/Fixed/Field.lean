module

public import Surety.Spec.Word

/-! Builds 32-bit instruction words from their fields. Every number here fits a machine word. -/

@[expose] public section

namespace Surety.Jit.Fixed

/-- Puts a field, given as its width and value, below some bits. -/
@[inline] def appendField (upper : Nat) (field : Nat × Nat) : Nat :=
  2 ^ field.1 * upper + field.2 % 2 ^ field.1

@[inherit_doc] scoped infixl:65 " ‖ " => appendField

/-- A signed field, in two's complement. -/
def signed (width : Nat) (value : Int) : Nat × Nat := (width, (value % (2 ^ width : Nat)).toNat)

/-- The least number congruent to `value`. Most offsets are that already, and need no division. -/
@[noinline] def residue (value : @& Int) (modulus : @& Nat) : Nat :=
  if 0 ≤ value ∧ value.natAbs < modulus then value.natAbs else (value % modulus).toNat

/-- `signed` as it runs. -/
@[inline] def signedQuickly (width : Nat) (value : Int) : Nat × Nat :=
  (width, residue value (2 ^ width))

@[csimp] theorem signed_eq_quickly : @signed = @signedQuickly := by
  funext width value
  rw [signed, signedQuickly, residue]
  split
  · rw [Int.emod_eq_of_lt (by omega) (by omega)]; congr 1; omega
  · rfl

/-- The position of the lowest bit that is set. -/
def lowestBit (value : UInt32) : UInt32 := (value &&& -value).log2

/-- Gives `use` the four bytes of an instruction word, in the order that memory has them. -/
@[inline] def withBytes {α : Type} (order : ByteOrder) (word : Nat)
    (use : UInt8 → UInt8 → UInt8 → UInt8 → α) : α :=
  let word := UInt32.ofNat word
  let (b₀, b₁) := (word.toUInt8, (word / 0x100).toUInt8)
  let (b₂, b₃) := ((word / 0x10000).toUInt8, (word / 0x1000000).toUInt8)
  match order with
  | .little => use b₀ b₁ b₂ b₃
  | .big => use b₃ b₂ b₁ b₀

/-- Those bytes, in front of `rest`. -/
@[inline] def wordBytes (order : ByteOrder) (word : Nat) (rest : List UInt8 := []) : List UInt8 :=
  withBytes order word (· :: · :: · :: · :: rest)

end Surety.Jit.Fixed
