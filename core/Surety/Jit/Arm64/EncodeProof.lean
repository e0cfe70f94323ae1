module

public import Surety.Jit.Arm64.Encode
public import Surety.Spec.Arm64.Decode

/-! Decoding inverts encoding. -/

namespace Surety.Arm64

theorem Width.of_field (width : Width) : width.field < 2 ∧ widthOf width.field = width := by
  cases width <;> decide

theorem MoveOp.of_field (op : MoveOp) :
    op.field < 4 ∧ [(0, .movn), (2, .movz), (3, .movk)].lookup op.field = some op := by
  cases op <;> decide

theorem AddOp.of_field (op : AddOp) : op.field < 4 ∧ addOp op.field = some op := by
  cases op <;> decide

theorem LogicOp.of_field (op : LogicOp) : op.field < 4 ∧ logicOp op.field = some op := by
  cases op <;> decide

theorem BinaryOp.of_field (op : BinaryOp) :
    op.field < 64 ∧ [(2, .udiv), (8, .lslv), (9, .lsrv)].lookup op.field = some op := by
  cases op <;> decide

theorem Transfer.of_field (transfer : Transfer) :
    transfer.field < 2 ∧ (if transfer.field = 1 then .load else .store) = transfer := by
  cases transfer <;> decide

theorem Condition.of_field (condition : Condition) : condition.field < 32 ∧
    [(0, .eq), (1, .ne), (2, .hs), (3, .lo), (8, .hi), (9, .ls)].lookup condition.field =
      some condition := by
  cases condition <;> decide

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

theorem encode_lt (instruction : Instruction) : instruction.encode < 2 ^ 32 := by
  cases instruction <;> simp only [Instruction.encode, signed] <;>
    repeat first | with_reducible refine appendField_lt _ ?_ (by decide) | decide

/-- Runs the decoder on a word that is given by its fields. Spelling out each rewrite spares the
kernel from unfolding products of large numbers. -/
local macro "read_fields" : tactic => `(tactic| (
  simp -implicitDefEqProofs only [decodeWord, decodeImmediate, decodeRegister, decodeAccess,
    decodeBranch, conditionOf, registerAt, signedBits, signed, bits_appendField, Nat.reduceAdd,
    Nat.reduceSub, Nat.reduceLeDiff, Nat.reduceLT, and_true, ↓reduceIte]
  simp -implicitDefEqProofs [bits, Nat.mod_eq_of_lt, *]))

theorem decodeWord_encode {instruction : Instruction} (fits : instruction.Encodable) :
    decodeWord instruction.encode = some instruction := by
  cases instruction <;> simp only [Instruction.encode, Instruction.Encodable] at fits ⊢
  case moveWide op _ _ high =>
    have ⟨_, _⟩ := op.of_field; have ⟨_, _⟩ := bit_of_field high
    read_fields
  case addImmediate width op _ _ _ shifted =>
    have ⟨_, _⟩ := op.of_field; have ⟨_, _⟩ := width.of_field; have ⟨_, _⟩ := bit_of_field shifted
    read_fields
  case addRegister width op _ _ _ | logicRegister width op _ _ _ =>
    have ⟨_, _⟩ := op.of_field; have ⟨_, _⟩ := width.of_field
    read_fields
  case logicImmediate op _ _ _ _ =>
    have ⟨_, _⟩ := op.of_field; have ⟨_, _, valid⟩ := fits
    have ⟨_, _⟩ := Option.isSome_iff_exists.1 valid
    read_fields
  case binary op _ _ _ | access op _ _ _ _ =>
    have ⟨_, _⟩ := op.of_field
    read_fields
  case bCond condition _ =>
    have ⟨_, _⟩ := condition.of_field
    read_fields; omega
  case testSign set _ _ =>
    have ⟨_, _⟩ := bit_of_field set
    read_fields; omega
  case ubfm | madd | msub | rev | rev16 | loadIndexed | loadUnscaled => read_fields
  case stp | ldp | b | bl => read_fields; omega
  all_goals decide

/-- The decoder reads the bytes of an instruction as that instruction. -/
public theorem decode_bytes {instruction : Instruction} (fits : instruction.Encodable) :
    decode instruction.bytes = some instruction := by
  have := encode_lt instruction
  rw [← decodeWord_encode fits]
  refine congrArg decodeWord ?_
  simp only [UInt32.toNat_toUInt8, UInt32.toNat_div, UInt32.toNat_ofNat', UInt32.reduceToNat]
  omega

end Surety.Arm64
