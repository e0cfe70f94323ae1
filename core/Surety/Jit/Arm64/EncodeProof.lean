module

public import Surety.Jit.Arm64.Encode
public import Surety.Spec.Arm64.Decode
import Surety.Jit.Fixed.FieldProof

/-! Decoding inverts encoding. -/

namespace Surety.Arm64

open Jit.Fixed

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

public theorem encode_lt (instruction : Instruction) : instruction.encode < 2 ^ 32 := by
  cases instruction <;> simp only [Instruction.encode, signed] <;> fields_fit

/-- Runs the decoder. -/
local macro "decodes" : tactic =>
  `(tactic| read_fields [decodeWord, decodeImmediate, decodeRegister, decodeAccess, decodeBranch,
    conditionOf, registerAt])

public theorem decodeWord_encode {instruction : Instruction} (fits : instruction.Encodable) :
    decodeWord instruction.encode = some instruction := by
  cases instruction <;> simp only [Instruction.encode, Instruction.Encodable] at fits ⊢
  case moveWide op _ _ high =>
    have ⟨_, _⟩ := op.of_field; have ⟨_, _⟩ := bit_of_field high
    decodes
  case addImmediate width op _ _ _ shifted =>
    have ⟨_, _⟩ := op.of_field; have ⟨_, _⟩ := width.of_field; have ⟨_, _⟩ := bit_of_field shifted
    decodes
  case addRegister width op _ _ _ | logicRegister width op _ _ _ =>
    have ⟨_, _⟩ := op.of_field; have ⟨_, _⟩ := width.of_field
    decodes
  case logicImmediate op _ _ _ _ =>
    have ⟨_, _⟩ := op.of_field; have ⟨_, _, valid⟩ := fits
    have ⟨_, _⟩ := Option.isSome_iff_exists.1 valid
    decodes
  case binary op _ _ _ | access op _ _ _ _ =>
    have ⟨_, _⟩ := op.of_field
    decodes
  case bCond condition _ =>
    have ⟨_, _⟩ := condition.of_field
    decodes; omega
  case testSign set _ _ =>
    have ⟨_, _⟩ := bit_of_field set
    decodes; omega
  case ubfm | ccmp | madd | msub | rev | rev16 | loadIndexed | loadUnscaled => decodes
  case stp | ldp | b | bl => decodes; omega
  all_goals decide

end Surety.Arm64
