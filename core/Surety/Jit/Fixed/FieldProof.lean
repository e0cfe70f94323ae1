module

public import Surety.Jit.Fixed.Field

/-! A decoder finds the fields that a word was built from. -/

public section

namespace Surety.Jit.Fixed

theorem bit_of_field (bit : Bool) : bit.toNat < 2 ∧ decide (bit.toNat = 1) = bit := by
  cases bit <;> decide

/-- Bits come from above the last field, from within it, or from both. -/
theorem bits_appendField (upper width value high low : Nat) :
    bits (upper ‖ (width, value)) high low =
      if width ≤ low ∧ low ≤ high then bits upper (high - width) (low - width)
      else if high < width then bits value high low
      else bits (2 ^ width * upper + value % 2 ^ width) high low := by
  refine Nat.eq_of_testBit_eq fun index => ?_
  have field := Nat.testBit_two_pow_mul_add upper (Nat.mod_lt value (Nat.two_pow_pos width))
  repeat' split
  all_goals
    simp only [bits, appendField, Nat.testBit_mod_two_pow, Nat.testBit_div_two_pow, field] <;> grind

theorem appendField_lt {upper bound width : Nat} (value : Nat) (h : upper < 2 ^ (bound - width))
    (le : width ≤ bound) : upper ‖ (width, value) < 2 ^ bound := by
  have := Nat.mod_lt value (Nat.two_pow_pos width)
  have := Nat.mul_le_mul_left (2 ^ width) h
  rw [← Nat.pow_add, Nat.add_sub_cancel' le, Nat.mul_succ] at this
  simp only [appendField]
  omega

/-- Shows that a word given by its fields has 32 bits. -/
macro "fields_fit" : tactic => `(tactic|
  repeat first | with_reducible refine appendField_lt _ ?_ (by decide) | decide)

/-- Runs a decoder, whose definitions are given, on a word that is given by its fields. Spelling out
each rewrite spares the kernel from unfolding products of large numbers. -/
macro "read_fields" "[" decoder:Lean.Parser.Tactic.simpLemma,* "]" : tactic => `(tactic| (
  simp -implicitDefEqProofs only [$decoder,*, signedBits, signed, bits_appendField, Nat.reduceAdd,
    Nat.reduceSub, Nat.reduceLeDiff, Nat.reduceLT, and_true, ↓reduceIte]
  simp -implicitDefEqProofs [bits, Nat.mod_eq_of_lt, *]))

theorem firstWord_wordBytes {order : ByteOrder} {word : Nat} (fits : word < 2 ^ 32) :
    firstWord (order.arrange (wordBytes order word)) = some word := by
  cases order <;> refine congrArg some ?_ <;>
    simp only [UInt32.toNat_toUInt8, UInt32.toNat_div, UInt32.toNat_ofNat', UInt32.reduceToNat] <;>
    omega

/-- The bytes that a specification gives for the loader's jump. -/
theorem arrange_bytesOf {order : ByteOrder} {word : Nat} (fits : word < 2 ^ 32) :
    order.arrange (bytesOf word 4) = wordBytes order word := by
  cases order <;> simp only [ByteOrder.arrange, bytesOf, wordBytes, withBytes, List.reverse,
    List.reverseAux, List.cons.injEq, ← UInt8.toNat_inj, UInt8.toNat_ofNat', UInt32.toNat_toUInt8,
    UInt32.toNat_div, UInt32.toNat_ofNat', UInt32.reduceToNat, and_true] <;> omega

end Surety.Jit.Fixed
