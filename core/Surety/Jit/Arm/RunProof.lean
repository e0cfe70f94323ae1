module

public import Surety.Jit.Arm.Backend
public import Surety.Jit.Arm.EncodeProof
public import Surety.Jit.Risc.CallProof

/-! How an ARM state stands for a filter's, and that constants and operands arrive. -/

@[expose] public section

namespace Surety.Arm

/-- Whether the instruction reads or writes the `pc`. -/
@[simp] def Operation.isBranch : Operation → Bool
  | .b .. | .bx _ => true
  | _ => false

/-- The encoder. -/
abbrev coding (divides : Bool) : Risc.Coding (design divides) where
  encode := Instruction.encode
  Encodable instruction := instruction.operation.Encodable divides
  isBranch instruction := instruction.operation.isBranch
  encode_lt := encode_lt
  decode_encode := decode_encode
  execute_at state pc := by
    rintro ⟨operation, condition⟩ straight
    simp only [execute]
    rcases condition.holds state.flags with _ | _ | _ <;> try rfl
    cases operation
    case b | bx => cases straight
    case load | loadIndexed | str =>
      simp only [Option.bind_some, if_true, perform, Risc.State.load, Risc.State.store,
        Option.map_map]
      rfl
    all_goals rfl

/-- Where the back end keeps a filter's state. -/
abbrev homes (divides : Bool) : Risc.Homes (design divides) where
  register := allocate
  context := regContext
  scratch := [0, 1, 2, 3]
  flag flags condition := (conditionFor condition true).holds flags
  lasting := by simp [regContext]
  first := rfl
  linked := by simp
  overhead := rfl

variable {divides : Bool}

/-- The machine state stands for the filter's. -/
abbrev Represents := Risc.Represents (homes divides)

/-- The instructions run one after another, and leave a state that meets the condition. -/
abbrev Computes (divides : Bool) := (coding divides).processor.Computes

variable {env : Jit.Env (design divides).machine} {state : Jit.State} {s : State} {value : UInt32}
  {register : Jit.Register} {source : Jit.Operand} {post : State → Prop} {d : Nat}

@[simp] theorem rotated_zero {byte} : rotated byte 0 = .ofNat byte := by
  simp [rotated, ← UInt32.toNat_inj]

@[simp] theorem allocate_lt : allocate register < 15 := by cases register <;> decide

attribute [scoped simp] Jit.Tidy execute perform Condition.holds
  Operand.value Shift.apply DataOp.apply Load.bytes Risc.State.load Risc.Homes.Give Risc.Homes.Hold
  Jit.State.set Jit.State.clobber Jit.State.decide regA regT spare regX regContext sp lr

theorem asImmediate_sound {operand} (found : asImmediate value = some operand) :
    operand.Encodable ∧ ∀ registers, operand.value registers = value := by
  unfold asImmediate at found
  split at found
  next small => cases found; simpa [UInt32.lt_iff_toNat_lt] using small
  obtain ⟨checked, ⟨⟩⟩ := Option.ite_none_right_eq_some.mp found
  exact ⟨⟨checked.1, Nat.mod_lt _ (by decide)⟩, fun _ => checked.2⟩

theorem computes_loadHalves (low : d < 4) (after : post (s.set d value)) :
    Computes divides (loadHalves d value) s post := by
  have := value.toNat_lt
  have half : UInt32.ofNat (value.toNat % 0x10000) % 0x10000 = .ofNat (value.toNat % 0x10000) := by
    simp only [← UInt32.toNat_inj, UInt32.toNat_mod, UInt32.toNat_ofNat', UInt32.reduceToNat]; omega
  simp [loadHalves, half, Risc.join_halves, Risc.State.set_set, after, show 9 ≠ d by omega]
  omega

theorem computes_loadConstant (low : d < 4) (after : post (s.set d value)) :
    Computes divides (loadConstant d value) s post := by
  have : 9 ≠ d ∧ d < 15 := by omega
  fun_cases loadConstant d value
  next small => simpa [this, after, UInt32.lt_iff_toNat_lt] using small
  next found => simp [this, after, asImmediate_sound found, -Operand.value, -Operand.Encodable]
  next found _ => simp [this, after, asImmediate_sound found, -Operand.value, -Operand.Encodable]
  next => exact computes_loadHalves low after

theorem length_loadConstant : (loadConstant d value).length ≤ 2 := by
  fun_cases loadConstant d value <;> simp [loadHalves]

theorem represents_set (rep : Represents env state s) (register value) :
    Represents env (state.set value register) (s.set (allocate register) value) := by
  have ⟨a, x, t, _⟩ := rep.holds
  cases register <;> exact rep.update rfl (by simp_all +contextual [allocate])

theorem represents_spare (rep : Represents env state s) (value) :
    Represents env state (s.set spare value) :=
  rep.update rfl ⟨rfl, by simp +contextual, rep.holds⟩

theorem computes_move (target) (rep : Represents env state s)
    (has : state.operand source = some value) :
    Computes divides (move target source) s (Represents env (state.set value target)) := by
  have set := represents_set rep target value
  cases source with
  | constant => cases has; exact computes_loadConstant (by cases target <;> decide) set
  | register =>
    have held : s.registers (allocate _) = _ := rep.get has
    simp [move, -Jit.State.set, held, set, show 9 ≠ allocate target by cases target <;> decide]

theorem computes_withOperand {use} (rep : Represents env state s)
    (has : state.operand source = some value)
    (after : ∀ (s : State) operand, Represents env state s → operand.Encodable →
      operand.value s.registers = value → Computes divides [always (use operand)] s post) :
    Computes divides (withOperand source use) s post := by
  cases source with
  | register => exact after _ _ rep (by simp) (by simpa using rep.get has)
  | constant =>
    cases has
    simp only [withOperand]
    split
    next found => exact after _ _ rep (asImmediate_sound found).1 ((asImmediate_sound found).2 _)
    exact .append <| computes_loadConstant (by decide) <|
      after _ _ (represents_spare rep _) (by simp) (by simp)

end Surety.Arm
