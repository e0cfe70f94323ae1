module

public import Surety.Jit.EnvProof
public import Surety.Jit.X86.Encode

/-! The processor decodes each encoder's bytes as the instruction that was meant. -/

@[expose] public section

namespace Surety.Jit.X86

open Surety.X86

variable {word : WordSize}

/-- The bytes are exactly this instruction, whatever follows them. -/
structure Encodes (word : WordSize) (bytes : List UInt8) (decoded : Instruction) : Prop where
  /-- They decode to it. -/
  decodes : ∀ rest, instruction word (bytes ++ rest) = some (decoded, rest)
  /-- Their length is legal. -/
  length : 0 < bytes.length ∧ bytes.length ≤ 15 := by simp [imm32, mov, movConstant, arithmetic]

/-- The same register. -/
@[simp] def Low.register : Low → Surety.X86.Register
  | .eax => .rax
  | .ecx => .rcx
  | .edx => .rdx
  | .esi => .rsi

/-- The same register. -/
@[simp] def Base.register : Base → Surety.X86.Register
  | .rax => .rax
  | .rcx => .rcx
  | .rsp => .rsp
  | .rsi => .rsi
  | .rdi => .rdi

/-- The same address. -/
@[simp] def Place.address : Place → Address
  | .displaced base displacement => ⟨base.register, none, extend32 displacement⟩
  | .indexed base index => ⟨base.register, some index.register, 0⟩

/-- The same operation. -/
@[simp] def Arithmetic.op : Arithmetic → BinaryOp
  | .add => .add
  | .or => .or
  | .and => .and
  | .sub => .sub
  | .xor => .xor
  | .cmp => .cmp

theorem littleEndian_imm32 (value : UInt32) : littleEndian value.toUInt8 (value >>> 8).toUInt8
    (value >>> 16).toUInt8 (value >>> 24).toUInt8 = value := by
  have := value.toNat_lt
  simp only [← UInt32.toNat_inj, toNat_littleEndian, UInt32.toNat_toUInt8, UInt32.toNat_shiftRight]
  simp [Nat.shiftRight_eq_div_pow]
  omega

theorem toNat_extend32 (value : UInt32) : (extend32 value).toNat =
    if value.toNat < 2 ^ 31 then value.toNat else value.toNat + (2 ^ 64 - 2 ^ 32) := by
  have := value.toNat_lt
  simp only [extend32, UInt32.lt_iff_toNat_lt, apply_ite UInt64.toNat, UInt64.toNat_sub]
  simp
  split <;> omega

theorem toNat_extend8 (value : UInt8) : (extend8 value).toNat =
    if value.toNat < 2 ^ 7 then value.toNat else value.toNat + (2 ^ 64 - 2 ^ 8) := by
  have := value.toNat_lt
  simp only [extend8, UInt8.lt_iff_toNat_lt, apply_ite UInt64.toNat, UInt64.toNat_sub]
  simp
  split <;> omega

@[simp] theorem toUInt32_extend32 (value : UInt32) : (extend32 value).toUInt32 = value := by
  have := value.toNat_lt
  rw [← UInt32.toNat_inj, UInt64.toNat_toUInt32, toNat_extend32]
  split <;> omega

theorem extend32_of_lt {value : UInt32} (small : value.toNat < 2 ^ 31) :
    extend32 value = value.toUInt64 := by
  rw [← UInt64.toNat_inj, toNat_extend32, if_pos small, UInt32.toNat_toUInt64]

theorem extend8_of_isSmall {value : UInt32} (small : isSmall value) :
    extend8 value.toUInt8 = extend32 value := by
  have := value.toNat_lt
  simp [isSmall, UInt32.lt_iff_toNat_lt, UInt32.le_iff_toNat_le] at small
  rw [← UInt64.toNat_inj, toNat_extend32, toNat_extend8, UInt32.toNat_toUInt8]
  split <;> split <;> omega

/-- An instruction that ends in a 32-bit constant. -/
theorem Encodes.wide (start : List UInt8) (make : UInt64 → Instruction) (value : UInt32)
    (decodes : ∀ b₀ b₁ b₂ b₃ rest, instruction word (start ++ b₀ :: b₁ :: b₂ :: b₃ :: rest) =
      some (make (extend32 (littleEndian b₀ b₁ b₂ b₃)), rest))
    (short : start.length ≤ 11 := by simp) :
    Encodes word (start ++ imm32 value) (make (extend32 value)) :=
  ⟨fun rest => by
    simpa only [littleEndian_imm32, imm32, List.append_assoc, List.cons_append, List.nil_append]
      using decodes value.toUInt8 (value >>> 8).toUInt8 (value >>> 16).toUInt8
        (value >>> 24).toUInt8 rest,
    by simp [imm32]; omega⟩

theorem encodes_arithmetic (op target source) : Encodes word (arithmetic op target source)
    (.binary op.op .dword (.register target.register) (.register source.register)) where
  decodes _ := by cases op <;> cases target <;> cases source <;> rfl

theorem encodes_arithmeticConstant (op value) : Encodes word (arithmeticConstant op value)
    (.binary op.op .dword (.register .rax) (.immediate (extend32 value))) := by
  unfold arithmeticConstant
  split
  next small => exact extend8_of_isSmall small ▸ { decodes _ := by cases op <;> rfl }
  next => exact .wide [_] (.binary _ _ _ <| .immediate ·) _ (by intros; cases op <;> rfl)

theorem encodes_mov (target source) :
    Encodes word (mov target source) (.mov .dword target.register (.register source.register)) where
  decodes _ := by cases target <;> cases source <;> rfl

theorem encodes_movConstant (target value) :
    Encodes word (movConstant target value)
      (.mov .dword target.register (.immediate (extend32 value))) :=
  .wide [_] (.mov _ _ <| .immediate ·) _ (by intros; cases target <;> rfl)

theorem encodes_test (source) :
    Encodes word (test source)
      (.binary .test .dword (.register .rax) (.register source.register)) :=
  ⟨fun _ => by cases source <;> rfl, by simp [test]⟩

theorem encodes_testConstant (mask) : Encodes word (0xa9 :: imm32 mask)
    (.binary .test .dword (.register .rax) (.immediate (extend32 mask))) :=
  .wide [_] (.binary _ _ _ <| .immediate ·) _ fun _ _ _ _ _ => rfl

theorem encodes_unmask (key) : Encodes word (0x81 :: 0xf6 :: imm32 key)
    (.binary .xor .dword (.register .rsi) (.immediate (extend32 key))) :=
  .wide [_, _] (.binary _ _ _ <| .immediate ·) _ fun _ _ _ _ _ => rfl

theorem encodes_imulConstant (value) :
    Encodes word (imulConstant value)
      (.imul .rax (.register .rax) (.immediate (extend32 value))) := by
  unfold imulConstant
  split
  next small => exact extend8_of_isSmall small ▸ { decodes _ := rfl }
  next => exact .wide [_, _] (.imul _ _ <| .immediate ·) _ fun _ _ _ _ _ => rfl

theorem encodes_imul (factor : Low) :
    Encodes word [0x0f, 0xaf,
      direct 0 factor] (.imul .rax (.register .rax) (.register factor.register))
    where
  decodes _ := by cases factor <;> rfl

theorem encodes_div (divisor : Low) :
    Encodes word [0xf7, direct 6 divisor] (.div divisor.register) where
  decodes _ := by cases divisor <;> rfl

theorem encodes_shiftConstant (op count) :
    Encodes word [0xc1, direct (shiftNumber op) .eax, count] (.shift op .rax (some count)) where
  decodes _ := by cases op <;> rfl

theorem encodes_shift (op) :
    Encodes word [0xd3, direct (shiftNumber op) .eax] (.shift op .rax none) where
  decodes _ := by cases op <;> rfl

theorem encodes_compareLinear (value) : Encodes word (compareLinear word value)
    (.binary .cmp .dword (.memory ⟨.rdi, none, .ofNat word.bytes⟩)
      (.immediate (extend32 value))) := by
  unfold compareLinear
  split
  next small => exact extend8_of_isSmall small ▸ { decodes _ := by cases word <;> rfl }
  next => exact .wide [_, _, _] (.binary _ _ _ <| .immediate ·) _ (by intros; cases word <;> rfl)

theorem modRM_place (field : Low) (place : Place) (rest) :
    modRM {} (place.bytes field ++ rest) = some ((field.number, .memory place.address), rest) := by
  cases place with
  | indexed base index => cases base <;> cases index <;> cases field <;> rfl
  | displaced base displacement =>
    simp only [Place.bytes, Place.address]
    split
    next zero => subst zero; cases base <;> cases field <;> rfl
    split
    next small => rw [← extend8_of_isSmall small]; cases base <;> cases field <;> rfl
    next =>
      conv => rhs; rw [← littleEndian_imm32 displacement]
      cases base <;> cases field <;> rfl

theorem length_place (field : Low) (place : Place) : (place.bytes field).length ≤ 6 := by
  simp only [Place.bytes]
  repeat' split
  all_goals simp [imm32]

/-- An instruction whose opcode is followed by an operand in memory. -/
theorem Encodes.placed (start : List UInt8) (opcode : Nat) (field : Low) (place : Place) {decoded}
    (begins : ∀ rest, instruction word (start ++ rest) = withModRM {} opcode rest)
    (ends : ∀ bytes rest, modRM {} bytes = some ((field.number, .memory place.address), rest) →
      withModRM {} opcode bytes = some (decoded, rest))
    (short : 0 < start.length ∧ start.length ≤ 2 := by simp) :
    Encodes word (start ++ place.bytes field) decoded :=
  ⟨fun rest => by rw [List.append_assoc, begins, ends _ _ (modRM_place ..)],
    by have := length_place field place; rw [List.length_append]; omega⟩

section

/-- Finishes decoding once the operand is known. -/
local macro "after_operand " field:ident : tactic => `(tactic| (
  intro _ _ operand
  unfold withModRM
  show StateT.bind _ _ _ = _
  rw [StateT.bind, operand]
  cases $field:ident <;> rfl))

variable (field : Low) (place : Place)

theorem encodes_load :
    Encodes word (0x8b :: place.bytes field) (.mov .dword field.register (.memory place.address)) :=
  .placed [_] 0x8b _ _ (fun _ => rfl) (by after_operand field)

theorem encodes_store :
    Encodes word (0x89 :: place.bytes field) (.store place.address field.register) :=
  .placed [_] 0x89 _ _ (fun _ => rfl) (by after_operand field)

theorem encodes_lea :
    Encodes word (0x8d :: place.bytes field) (.lea .dword field.register place.address) :=
  .placed [_] 0x8d _ _ (fun _ => rfl) (by after_operand field)

theorem encodes_loadByte :
    Encodes word (0x0f :: 0xb6 :: place.bytes field) (.movzx 1 field.register place.address) :=
  .placed [_, _] 0x0fb6 _ _ (fun _ => rfl) (by after_operand field)

theorem encodes_loadHalf :
    Encodes word (0x0f :: 0xb7 :: place.bytes field) (.movzx 2 field.register place.address) :=
  .placed [_, _] 0x0fb7 _ _ (fun _ => rfl) (by after_operand field)

end

/-- The jump with this condition, if any. -/
def jumpInstruction (offset : UInt64) : Option (Surety.X86.Condition × Bool) → Instruction
  | none => .jmp offset
  | some (condition, negated) => .jcc condition negated offset

theorem encodes_shortJump (offset condition) :
    Encodes word (shortJump offset condition) (jumpInstruction (extend8 offset) condition) := by
  rcases condition with _ | ⟨_ | _ | _ | _, _ | _⟩ <;> exact ⟨fun _ => rfl, by simp [shortJump]⟩

theorem encodes_longJump (offset condition) :
    Encodes word (longJump offset condition) (jumpInstruction (extend32 offset) condition) := by
  rcases condition with _ | ⟨condition, negated⟩
  · exact .wide [_] .jmp _ fun _ _ _ _ _ => rfl
  · exact .wide [_, _] (.jcc _ _) _ (by intros; cases condition <;> cases negated <;> rfl)

theorem encodes_call (offset) : Encodes word (0xe8 :: imm32 offset) (.call (extend32 offset)) :=
  .wide [_] .call _ fun _ _ _ _ _ => rfl

/-- The width of a word. -/
@[simp] def widthOf : WordSize → Width
  | .bits32 => .dword
  | .bits64 => .qword

theorem truncate_widthOf (value) : (widthOf word).truncate value = word.wrap value := by
  cases word <;> rfl

theorem bytes_widthOf : (widthOf word).bytes = word.bytes := by cases word <;> rfl

theorem extend32_neg {bytes : Nat} (positive : 0 < bytes) (small : bytes ≤ 2 ^ 31) :
    extend32 (-.ofNat bytes) = -.ofNat bytes := by
  rw [← UInt64.toNat_inj, toNat_extend32]
  simp only [UInt32.toNat_neg, UInt64.toNat_neg, UInt32.toNat_ofNat', UInt64.toNat_ofNat',
    UInt32.size, UInt64.size]
  split <;> omega

end Surety.Jit.X86
