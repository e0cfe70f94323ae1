module

public import Surety.Jit.Ppc.Backend
public import Surety.Jit.Ppc.EncodeProof
public import Surety.Jit.Risc.CallProof

/-! How a PowerPC's state stands for a filter's, and that constants and operands arrive. -/

@[expose] public section

namespace Surety.Ppc

/-- Whether the instruction reads or writes the `pc`. -/
@[simp] def Instruction.isBranch : Instruction → Bool
  | .b .. | .bc .. | .blr => true
  | _ => false

/-- The encoder. -/
abbrev coding : Risc.Coding design where
  encode := Instruction.encode
  Encodable := Instruction.Encodable
  isBranch := Instruction.isBranch
  encode_lt := encode_lt
  decode_encode := decode_encode
  execute_at _ _ instruction straight := by
    cases instruction
    case b | bc | blr => cases straight
    case arithmetic | load | loadIndexed =>
      simp only [execute, Risc.State.load, Option.map_map]; rfl
    case stw updates _ _ _ =>
      cases updates <;> simp only [execute, Risc.State.store, Option.map_map] <;> rfl
    all_goals rfl

/-- Where the back end keeps a filter's state. -/
abbrev homes : Risc.Homes design where
  register := allocate
  context := regContext
  scratch := [0, 3, 4, 5, 6, 7]
  flag flags condition := flags (bitFor condition).1 == (bitFor condition).2
  lasting := by decide
  first := rfl
  linked := by decide
  overhead := rfl

/-- The machine state stands for the filter's. -/
abbrev Represents := Risc.Represents homes

/-- The instructions run one after another, and leave a state that meets the condition. -/
abbrev Computes := coding.processor.Computes

variable {env : Jit.Env design.machine} {state : Jit.State} {s : State} {value : UInt32}
  {register : Jit.Register} {source : Jit.Operand} {post : State → Prop} {d imm : Nat}

@[simp] theorem allocate_lt : allocate register < 32 := by cases register <;> decide

@[simp] theorem extend16_of_lt (small : imm < 0x8000) : extend16 imm = .ofNat imm := if_pos small

@[simp] theorem write_false : write s false d value = s.set d value := rfl

@[simp] theorem write_true :
    write s true d value = { s.set d value with flags := recorded value } := rfl

attribute [scoped simp] Jit.Tidy execute base ArithmeticOp.apply
  LogicOp.apply Shift.apply Load.bytes Risc.State.load Risc.Homes.Give Risc.Homes.Hold Jit.State.set
  Jit.State.clobber Jit.State.decide regA regT spare spare' regX regContext sp lr header

theorem extend16_of_isSmall (small : isSmall value) : extend16 (value.toNat % 0x10000) = value := by
  have := value.toNat_lt
  simp [isSmall, UInt32.lt_iff_toNat_lt, UInt32.le_iff_toNat_le] at small
  unfold extend16
  split <;> simp only [← UInt32.toNat_inj, UInt32.toNat_sub, UInt32.toNat_ofNat',
    UInt32.reduceToNat] <;>
    omega

theorem low_half (small : value < 0x10000) : UInt32.ofNat (value.toNat % 0x10000) = value := by
  rw [Nat.mod_eq_of_lt (show value.toNat < 0x10000 from small), UInt32.ofNat_toNat]

theorem or_halves (value : UInt32) :
    UInt32.ofNat (value.toNat / 0x10000) * 0x10000 ||| .ofNat (value.toNat % 0x10000) = value := by
  have := value.toNat_lt
  have split := Nat.two_pow_add_eq_or_of_lt (i := 16) (Nat.mod_lt value.toNat (by decide))
    (value.toNat / 0x10000)
  rw [← UInt32.toNat_inj, UInt32.toNat_or]
  conv => rhs; rw [← Nat.div_add_mod value.toNat 0x10000, split]
  congr 1 <;> simp only [UInt32.toNat_mul, UInt32.toNat_ofNat', UInt32.reduceToNat] <;> omega

theorem computes_loadHalves (free : 3 ≤ d ∧ d < 8) (after : post (s.set d value)) :
    Computes (loadHalves d value) s post := by
  have := value.toNat_lt
  simp [loadHalves, or_halves, Risc.State.set_set, after, show 2 ≠ d by omega]
  omega

theorem computes_loadConstant (free : 3 ≤ d ∧ d < 8) (after : post (s.set d value)) :
    Computes (loadConstant d value) s post := by
  have := value.toNat_lt
  have : 2 ≠ d := by omega
  fun_cases loadConstant d value
  next small => simp [this, after, extend16_of_isSmall small]; omega
  next zeros =>
    have high := Risc.join_halves value
    rw [zeros, show UInt32.ofNat 0 = 0 from rfl, UInt32.add_zero] at high
    simp [this, after, high]; omega
  next => exact computes_loadHalves free after

theorem length_loadConstant : (loadConstant d value).length ≤ 2 := by
  fun_cases loadConstant d value <;> simp [loadHalves]

theorem represents_set (rep : Represents env state s) (register value) :
    Represents env (state.set value register) (s.set (allocate register) value) := by
  have ⟨a, x, t, _⟩ := rep.holds
  cases register <;> exact rep.update rfl (by simp_all +contextual [allocate])

theorem represents_spare (rep : Represents env state s) (value) :
    Represents env state (s.set spare value) :=
  rep.update rfl ⟨rfl, by simp +contextual, rep.holds⟩

theorem computes_withRegister {use} (rep : Represents env state s)
    (has : state.operand source = some value)
    (after : ∀ (s : State) b, Represents env state s → s.registers b = value ∧ b < 32 ∧ b ≠ 7 →
      Computes (use b) s post) : Computes (withRegister source use) s post := by
  cases source with
  | register register => exact after _ _ rep ⟨rep.get has, by cases register <;> decide⟩
  | constant =>
    cases has
    exact .append <| computes_loadConstant (by decide) <| after _ _ (represents_spare rep _)
      (by simp)

theorem computes_withImmediate {fits short long} (rep : Represents env state s)
    (has : state.operand source = some value)
    (immediate : fits value = true → Computes [short (value.toNat % 0x10000)] s post)
    (after : ∀ (s : State) b, Represents env state s → s.registers b = value ∧ b < 32 ∧ b ≠ 7 →
      Computes [long b] s post) : Computes (withImmediate source fits short long) s post := by
  have general := computes_withRegister rep has after
  cases source with
  | register => exact general
  | constant =>
    cases has
    simp only [withImmediate]
    split
    · exact immediate ‹_›
    · exact general

end Surety.Ppc
