module

public import Surety.Hive.Check
public import Surety.Hive.MemoryProof

/-! Each allowed instruction does no more than its `Effect` says. -/

@[expose] public section

namespace Surety.Hive

open Arm64

variable {world : World} {old new : State} {instruction : Extended} {done : Effect}

/-- No register differs but this one. -/
def Writes (d : Option Register) (old new : State) : Prop :=
  ∀ r, d ≠ some r → new.registers r = old.registers r

/-- The register that an effect may write. -/
def Effect.written : Effect → Option Register
  | .compute d | .access _ _ d => d
  | .point _ => scratchRegister
  | .pay _ => fuelRegister
  | .readField t .. => t
  | .call => some 30
  | _ => none

/-- The rest of what it does to the registers, from a state whose `pc` has passed it. -/
def Effect.Does (old new : State) : Effect → Prop
  | .compute _ | .access .. => new.pc = old.pc
  | .point base =>
    new.pc = old.pc ∧ (new.registers scratchRegister - old.registers base).toNat < windowSize
  | .pay amount => new.pc = old.pc ∧ amount < 2 ^ 24 ∧
    new.registers fuelRegister = old.registers fuelRegister - .ofNat amount
  | .readField t offset count => new.pc = old.pc ∧ (t = scratchRegister →
    old.memory.load (old.registers runRegister + .ofNat offset) count = some (new.registers t))
  | .jump offset => new.pc = (old.branch offset).pc
  | .branch offset => new.pc = (old.branch offset).pc ∨ new.pc = old.pc
  | .testFuel offset => new.pc = if 0 ≤ fuel old then (old.branch offset).pc else old.pc
  | .call => new.pc = old.registers scratchRegister ∧ new.registers 30 = old.pc
  | .exit => new.pc = old.registers exitRegister
  | .trap => False

/-- The bytes that it may access are the program's. -/
def Effect.Stays (world : World) (state : State) : Effect → Prop
  | .readField _ offset count =>
    Spans world.inFields (state.registers runRegister + .ofNat offset) count
  | .access base offset _ => Spans world.inWindow (state.registers base + .ofInt offset) 8
  | _ => True

section
variable {state : State} {r other : Register} {value address : UInt64} {count : Nat}

@[simp] theorem set_pc : (state.set r value).pc = state.pc := by
  unfold State.set; split <;> rfl

@[simp] theorem set_memory : (state.set r value).memory = state.memory := by
  unfold State.set; split <;> rfl

theorem set_registers : (state.set r value).registers other =
    if orNone r = some other then value else state.registers other := by
  unfold State.set State.setOrSp orNone
  split <;> simp [eq_comm]

theorem base_eq_some (found : state.base r = some address) : address = state.registers r := by
  unfold State.base at found
  split at found <;> simp_all

theorem ofInt_natCast (n : Nat) : UInt64.ofInt n = .ofNat n := by
  rw [UInt64.ofInt, ← UInt64.toNat_inj, UInt64.toNat_ofNat', UInt64.toNat_ofNat']
  omega

theorem size_le (scale : Fin 4) : 2 ^ scale.val ≤ 8 := by revert scale; decide

theorem bytes_le (width : Width) : width.bits / 8 ≤ 8 := by cases width <;> decide

theorem isNegative_iff : Width.x.isNegative value = false ↔ 0 ≤ value.toBitVec.toInt := by
  have := value.toNat_lt
  rw [Width.isNegative, decide_eq_false_iff_not, BitVec.toInt_eq_toNat_cond, UInt64.toNat_toBitVec,
    Width.size]
  split <;> omega

end

/-- All that the proof needs to know of running an instruction. -/
structure Behaves (world : World) (done : Effect) (old : State) (run : State → Option State) :
    Prop where
  /-- It needs no other memory. -/
  confined : run (world.confine old) = (run old).map world.confine
  /-- It has its effect, and no other. -/
  result : ∀ new, run old = some new → Writes done.written old new ∧ done.Does old new ∧
    Memory.DiffersOnly world.inWindow old.memory new.memory

section
variable {state : State} {t base : Register} {value address : UInt64} {count : Nat} {offset : Int}

theorem confine_set : (world.confine state).set t value = world.confine (state.set t value) := by
  unfold State.set; split <;> rfl

/-- An access that first reads its base. -/
theorem Behaves.based {run : UInt64 → State → Option State}
    (behaves : Behaves world done old (run (old.registers base))) :
    Behaves world done old fun state => (state.base base).bind (run · state) := by
  have same : (world.confine old).base base = old.base base := rfl
  cases found : old.base base with
  | none => constructor <;> simp [same, found]
  | some address =>
    cases base_eq_some found
    exact ⟨by simpa [same, found] using behaves.confined, by simpa [found] using behaves.result⟩

theorem behaves_load (fill : UInt64 → UInt64) (inside : Spans world.inWindow address 8)
    (small : count ≤ 8) : Behaves world (.access base offset (orNone t)) old fun state =>
      (state.memory.load address count).map fun value => state.set t (fill value) := by
  have same := world.limit_load (memory := old.memory) (inside.mono (by simp +contextual) small)
  refine ⟨by simp [confine_set, Function.comp_def, ← same]; rfl, ?_⟩
  simp only [Option.map_eq_some_iff]
  rintro _ ⟨value, -, rfl⟩
  simp +contextual [Writes, Effect.written, Effect.Does, set_registers, Memory.DiffersOnly.refl]

theorem behaves_store (inside : Spans world.inWindow address 8) (small : count ≤ 8) :
    Behaves world (.access base offset none) old (·.transfer t address count .store) := by
  have inside := inside.mono (fun _ => id) small
  refine ⟨?_, ?_⟩
  · simp only [State.transfer, World.confine_eq, world.limit_store inside, Option.map_map]
    rfl
  · simp only [State.transfer, Option.map_eq_some_iff]
    rintro _ ⟨memory, stored, rfl⟩
    exact ⟨fun _ _ => rfl, rfl, Memory.differsOnly_of_store stored inside⟩

theorem behaves_exchange (change : State → UInt64 → UInt64)
    (same : change (world.confine old) = change old)
    (inside : Spans world.inWindow (address + 0) 8) (small : count ≤ 8) :
    Behaves world (.access base offset (orNone t)) old fun state =>
      state.exchange t address count (change state) := by
  have inside : Spans world.inWindow address count := 
    UInt64.add_zero address ▸ inside.mono (fun _ => id) small
  refine ⟨?_, ?_⟩
  · have memory : (world.confine old).memory = world.limit old.memory := rfl
    simp only [State.exchange, same, memory, confine_set, world.limit_store inside,
      world.limit_load (inside.mono (by simp +contextual) (Nat.le_refl _))]
    cases old.memory.load address count with
    | none => rfl
    | some value => simp only [Option.bind_eq_bind, Option.bind_some]; cases old.memory.store .. <;> rfl
  · simp only [State.exchange, Option.bind_eq_bind, Option.bind_eq_some_iff, Option.some.injEq]
    rintro _ ⟨value, -, memory, stored, rfl⟩
    exact ⟨by simp +contextual [Writes, Effect.written, set_registers], set_pc,
      Memory.differsOnly_of_store stored inside⟩

theorem behaves_readField {offset : Nat}
    (inside : Spans world.inFields (old.registers runRegister + .ofNat offset) count) :
    Behaves world (.readField t offset count) old
      (·.transfer t (old.registers runRegister + .ofNat offset) count .load) := by
  have same :=
    world.limit_load (memory := old.memory) (inside.mono (by simp +contextual) (Nat.le_refl _))
  refine ⟨by simp [State.transfer, Function.comp_def, ← same, ← confine_set]; rfl, ?_⟩
  simp only [State.transfer, Option.map_eq_some_iff]
  rintro _ ⟨value, loaded, rfl⟩
  simp +contextual [Writes, Effect.written, Effect.Does, set_registers, Memory.DiffersOnly.refl,
    loaded, orNone, scratchRegister]

/-- An instruction that writes one register, where 31 discards. -/
theorem behaves_set (result : State → UInt64) (same : result (world.confine old) = result old) :
    Behaves world (.compute (orNone t)) old fun state => some (state.set t (result state)) := by
  refine ⟨by simp [same, confine_set], ?_⟩
  rintro _ ⟨⟩
  simp +contextual [Writes, Effect.written, Effect.Does, set_registers, Memory.DiffersOnly.refl]

theorem behaves_setResult {immediate : Bool} {d : Option Register}
    (result : State → UInt64 × Option Flags) (same : result (world.confine old) = result old)
    (written : d = if immediate ∧ (result old).2 = none then some t else orNone t) :
    Behaves world (.compute d) old fun state => some (state.setResult immediate t (result state)) := by
  subst written
  constructor
  · simp only [same, State.setResult, confine_set, Option.map_some]
    split
    · rfl
    · split <;> rfl
  · rintro _ ⟨⟩
    obtain ⟨value, _ | flags⟩ := result old <;> cases immediate <;>
      simp +contextual [State.setResult, Writes, Effect.written, Effect.Does, set_registers,
        Memory.DiffersOnly.refl, State.setOrSp, eq_comm]

theorem behaves_branch (isTaken : State → Prop) [DecidablePred isTaken]
    (same : isTaken (world.confine old) = isTaken old) :
    Behaves world (.branch offset) old fun state =>
      if isTaken state then some (state.branch offset) else some state := by
  constructor
  · simp only [same]; split <;> rfl
  · split <;> rintro _ ⟨⟩
    · exact ⟨fun _ _ => rfl, .inl rfl, .refl⟩
    · exact ⟨fun _ _ => rfl, .inr rfl, .refl⟩

end

/-- Shows that a result depends on the registers and flags alone. -/
local macro "same_operands" : tactic => `(tactic|
  (simp only [State.get32, State.get, World.confine_eq] <;> rfl))

theorem behaves_add {width : Width} {op : AddOp} {d n : Register} {amount : Nat} :
    Behaves world (addEffect width op d n amount) old fun state =>
      some (state.setResult true d (op.apply width (state.registers n) (.ofNat amount))) := by
  unfold addEffect
  split
  next pays =>
    obtain ⟨rfl, rfl, rfl, rfl, small⟩ := pays
    refine ⟨rfl, ?_⟩
    rintro _ ⟨⟩
    refine ⟨?_, ⟨rfl, small, rfl⟩, .refl⟩
    simp +contextual [Writes, Effect.written, State.setResult, AddOp.apply, State.setOrSp, eq_comm]
  next => exact behaves_setResult _ (by same_operands) (by cases op <;> simp [AddOp.apply])

theorem behaves_basic {instruction : Instruction} (allowed : basicEffect instruction = some done)
    (stays : done.Stays world old) : Behaves world done old (execute · instruction) := by
  cases instruction
  case addImmediate => cases allowed; simp only [execute]; exact behaves_add
  case logicImmediate op d n immr imms =>
    cases allowed
    cases mask : bitmask immr imms with
    | none => constructor <;> simp [execute, mask]
    | some value =>
      simp only [execute, mask, Option.bind_eq_bind, Option.bind_some]
      exact behaves_setResult _ (by same_operands) (by cases op <;> simp [LogicOp.apply])
  case addRegister | logicRegister =>
    cases allowed
    simp only [execute]
    exact behaves_setResult _ (by same_operands) (by simp)
  case moveWide | ubfm | binary | madd | msub | rev | rev16 =>
    cases allowed
    simp only [execute, State.set32]
    exact behaves_set _ (by same_operands)
  case access transfer scale t n index =>
    cases transfer
    · cases allowed
    obtain ⟨rfl, ⟨⟩⟩ := Option.ite_none_right_eq_some.1 allowed
    simp only [execute, Option.bind_eq_bind]
    exact .based (behaves_readField stays)
  case loadUnscaled scale t n offset =>
    cases allowed
    exact .based (behaves_load id (ofInt_natCast offset ▸ stays) (size_le scale))
  case b | bti => cases allowed; exact ⟨rfl, by rintro _ ⟨⟩; exact ⟨fun _ _ => rfl, rfl, .refl⟩⟩
  case bCond => cases allowed; exact behaves_branch _ rfl
  case testSign set t offset =>
    have branches := behaves_branch (world := world) (old := old) (offset := offset)
      (fun state => Width.x.isNegative (state.get t) = set) rfl
    cases allowed
    split
    next tests =>
      obtain ⟨rfl, rfl⟩ := tests
      refine ⟨branches.confined, fun new ran => ?_⟩
      have ⟨writes, _, memory⟩ := branches.result new ran
      refine ⟨writes, ?_, memory⟩
      have same : Width.x.isNegative (old.get fuelRegister) = false ↔ 0 ≤ fuel old := isNegative_iff
      simp only [execute, same] at ran
      split at ran <;> cases ran <;> simp [Effect.Does, *]
    next => exact branches
  all_goals cases allowed

theorem behaves_of_effect (allowed : effect instruction = some done) (stays : done.Stays world old) :
    Behaves world done old (Extended.execute · instruction) := by
  cases instruction
  case basic => exact behaves_basic allowed stays
  case addLowHalf d n m =>
    cases allowed
    refine ⟨rfl, ?_⟩
    rintro _ ⟨⟩
    have := (old.get32 m).toNat_lt
    split <;>
      simp +contextual [Writes, Effect.written, Effect.Does, State.setOrSp, Memory.DiffersOnly.refl,
        eq_comm, UInt64.add_comm (old.registers n), *]
  case moveWide | bitfield | binary | multiply | rev | csel =>
    cases allowed
    simp only [Extended.execute]
    exact behaves_set _ (by same_operands)
  case access direction _ scale t n offset =>
    cases allowed
    cases direction
    · exact .based (behaves_store stays (size_le scale))
    · exact .based (behaves_load id stays (size_le scale))
    · have := behaves_load (base := n) (offset := offset) (t := t) (old := old)
        (signExtend · (8 * 2 ^ scale.val)) stays (size_le scale)
      simp only [Option.map_eq_bind] at this
      exact .based this
  case atomic width _ _ _ _ _ | casal width _ _ _ =>
    cases allowed
    exact .based (behaves_exchange _ rfl stays (bytes_le width))
  case bSigned | testZero => cases allowed; exact behaves_branch _ rfl
  case blr n =>
    obtain ⟨rfl, ⟨⟩⟩ := Option.ite_none_right_eq_some.1 allowed
    refine ⟨rfl, ?_⟩
    rintro _ ⟨⟩
    exact ⟨by simp +contextual [Writes, Effect.written, set_registers, orNone], ⟨rfl, rfl⟩, .refl⟩
  case ret n =>
    obtain ⟨rfl, ⟨⟩⟩ := Option.ite_none_right_eq_some.1 allowed
    exact ⟨rfl, by rintro _ ⟨⟩; exact ⟨fun _ _ => rfl, rfl, .refl⟩⟩
  case udf => exact ⟨rfl, nofun⟩

end Surety.Hive
