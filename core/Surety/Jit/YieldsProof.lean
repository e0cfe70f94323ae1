module

public import Surety.Jit.EnvProof
public import Surety.Jit.GrowthProof

/-!
Rules for reasoning backwards about loaded code, from the contract. After these, the proof of the
layout needs neither machine states nor addresses, only offsets from the origin.
-/

@[expose] public section

namespace Surety.Jit

section

open Native

variable {machine : Machine}

/-- Once `random` has been drawn so often, execution gets in at most `bound` steps, the callback's
among them, to a state that meets `goal`. -/
def Env.Ends (env : Env machine) (drawn bound : Nat) (state : machine.State)
    (goal : machine.State → Prop) : Prop :=
  ∀ earlier, draws earlier = drawn →
    ∃ steps final, steps ≤ bound ∧ env.host.Runs steps earlier state final ∧ goal final

/-- Calling `address` is as good as calling the callback, in two steps. -/
def Env.Serves (env : Env machine) (packet : Bpf.Packet) (address : UInt64) : Prop :=
  ∀ (state : State) request offset called rest goal,
    machine.pc called = machine.wrap address →
    Requests env state request offset called → env.world.serves request offset →
    (∀ returned,
      Answers (request.answer packet state.draws offset state.x state.a) called returned →
      env.Ends (drawsAfter state.draws offset request) rest returned goal) →
    env.Ends state.draws (2 + rest) called goal

variable {env : Env machine} {drawn first rest bound : Nat} {state : machine.State}
  {goal middle : machine.State → Prop}

theorem Env.Ends.done (reached : goal state) : env.Ends drawn 0 state goal :=
  fun _ _ => ⟨0, state, Nat.le_refl _, .done .., reached⟩

theorem Env.Ends.mono (ends : env.Ends drawn rest state goal) (le : rest ≤ bound) :
    env.Ends drawn bound state goal := fun earlier counted =>
  let ⟨count, final, _, runs⟩ := ends earlier counted
  ⟨count, final, by omega, runs⟩

theorem Reaches.ends (reaches : Reaches machine first state middle)
    (after : ∀ next, middle next → env.Ends drawn rest next goal) (le : first + rest ≤ bound) :
    env.Ends drawn bound state goal := by
  intro earlier counted
  obtain ⟨count, next, short, runs, reached⟩ := reaches
  obtain ⟨more, final, _, continues, ends⟩ := after next reached earlier counted
  refine ⟨more + count, final, by omega, ?_, ends⟩
  clear short reached
  induction runs with
  | done => exact continues
  | instruction steps orderly _ ih => exact .instruction steps orderly (ih continues)

theorem State.draws_set (state : State) (value register) :
    (state.set value register).draws = state.draws := by cases register <;> rfl

theorem Op.draws_run {op : Op} {world before after} (runs : op.run world before = some after) :
    after.draws = before.draws := by
  cases op <;>
    simp only [Op.run, Option.bind_eq_some_iff, Option.map_eq_some_iff, Option.some.injEq,
      Option.ite_none_left_eq_some, Option.ite_none_right_eq_some] at runs <;>
    grind [State.draws_set, State.clobber, State.decide]

end

/-- Code in memory, during one call. -/
structure Site (machine : Machine) extends Setting machine where
  /-- Where the back end keeps things. -/
  allocation : Allocation machine
  /-- The back end is correct. -/
  contract : Contract machine plan.backend allocation
  /-- The call. -/
  env : Env machine
  /-- It asks for no operation that the back end lacks. -/
  pairs : env.world.pairs → plan.backend.pairs
  /-- The address of the layout's origin. -/
  origin : UInt64
  /-- It is aligned. -/
  aligned : machine.codeAlignment ∣ origin.toNat
  /-- What it is for the function to have returned a value. -/
  finished : UInt32 → machine.State → Prop

namespace Site

variable {machine : Machine} (site : Site machine)

/-- The address at an offset from the origin. -/
def address (offset : Int) : UInt64 := site.origin + .ofInt offset

/-- The next instruction is at this offset. -/
def At (offset : Int) (concrete : machine.State) : Prop :=
  machine.pc concrete = machine.wrap (site.address offset)

/-- These bytes are code at this offset. -/
structure Placed (offset : Int) (bytes : List UInt8) : Prop where
  /-- They are in memory. -/
  code : (machine.memory site.env.entry).HasCode (site.address offset) bytes
  /-- They are aligned. -/
  aligned : (machine.codeAlignment : Int) ∣ offset

/-- From this offset and state, the function returns `value` within `bound` steps. -/
def Yields (offset : Int) (bound : Nat) (state : State) (value : UInt32) : Prop :=
  ∀ concrete, Represents site.allocation site.env state concrete →
    site.At offset concrete →
    site.env.Ends state.draws bound concrete (site.finished value)

theorem address_add (offset : Int) (bytes : Nat) :
    site.address (offset + bytes) = site.address offset + .ofNat bytes := by
  have : UInt64.ofInt bytes = .ofNat bytes := by
    rw [← UInt64.toNat_inj]; simp [UInt64.ofInt]; omega
  rw [address, address, UInt64.ofInt_add, UInt64.add_assoc, this]

theorem address_sub (offset : Int) (bytes : Nat) :
    site.address (offset - bytes) = site.address offset - .ofNat bytes := by
  rw [UInt64.eq_sub_iff_add_eq, ← address_add, Int.sub_add_cancel]

variable {site} {offset target : Int} {bound rest : Nat} {state after : State} {value : UInt32}
  {bytes : List UInt8}

theorem At.add {concrete final} {length : Nat} (here : site.At offset concrete)
    (moved : machine.pc final = machine.wrap (machine.pc concrete + .ofNat length)) :
    site.At (offset + length) final := by
  simp only [At, moved, show machine.pc concrete = _ from here, address_add, WordSize.wrap_add]

theorem Placed.next {concrete} (placed : site.Placed offset bytes)
    (intact : site.env.Intact (machine.memory concrete)) (pc : site.At offset concrete) :
    Next concrete bytes := by
  refine ⟨pc ▸ (intact.hasCode placed.code).wrap intact.within, ?_, intact.within,
    by rw [pc]; exact WordSize.wrap_wrap⟩
  have wraps : machine.codeAlignment ∣ 2 ^ 64 := Nat.dvd_trans site.sizes.alignment (by decide)
  rw [pc, WordSize.dvd_wrap site.sizes.alignment, address, UInt64.toNat_add, Nat.dvd_mod_iff wraps]
  refine Nat.dvd_add site.aligned ?_
  rw [UInt64.ofInt, UInt64.toNat_ofNat', Nat.dvd_mod_iff wraps, ← Int.natCast_dvd_natCast,
    Int.toNat_of_nonneg (by omega), Int.emod_def]
  exact Int.dvd_sub placed.aligned (Int.dvd_trans (Int.natCast_dvd_natCast.mpr wraps) ⟨_, rfl⟩)

theorem Placed.split {second} (placed : site.Placed offset (bytes ++ second))
    (whole : machine.codeAlignment ∣ bytes.length) :
    site.Placed offset bytes ∧ site.Placed (offset + bytes.length) second :=
  have ⟨first, second⟩ := Memory.hasCode_append.mp placed.code
  ⟨⟨first, placed.aligned⟩,
    site.address_add .. ▸ second, Int.dvd_add placed.aligned (Int.natCast_dvd_natCast.mpr whole)⟩

namespace Yields

theorem mono (yields : site.Yields target rest state value) (same : offset = target := by omega)
    (le : rest ≤ bound := by omega) : site.Yields offset bound state value :=
  fun concrete represents pc => (yields concrete represents (same ▸ pc)).mono le

/-- Knowing the flags does no harm. -/
theorem forget (yields : site.Yields offset bound { state with flags := fun _ => none } value) :
    site.Yields offset bound state value :=
  fun concrete represents => yields concrete { represents with flags := by simp }

/-- Nor does knowing T. -/
theorem clobber (yields : site.Yields offset bound state.clobber value) :
    site.Yields offset bound state value :=
  fun concrete represents => yields concrete { represents with t := nofun, flags := nofun }

theorem performsIn {steps} (placed : site.Placed offset bytes)
    (performs : ∀ concrete, PerformsIn site.allocation site.env steps bytes state after concrete)
    (yields : site.Yields (offset + bytes.length) rest after value)
    (draws : after.draws = state.draws := by rfl) :
    site.Yields offset (steps + rest) state value := fun concrete represents pc =>
  (performs concrete represents (placed.next represents.memory.intact pc)).ends
    (fun next ⟨represents, moved⟩ =>
      draws ▸ yields next represents (pc.add moved)) (Nat.le_refl _)

theorem probe {size located ticket packet at'}
    (placed : site.Placed offset (site.plan.backend.probe size located ticket))
    (has : site.env.world.packet = some packet) (finds : state.offset located = some at')
    (small : ticket.toNat < 0x80)
    (yields : ∀ a : UInt32, a.toNat % 0x80 = ticket.toNat →
      site.Yields (offset + (site.plan.backend.probe size located ticket).length) rest
        (state.probed site.env.world size at' a) value) :
    site.Yields offset (site.plan.backend.probeSteps + rest) state value := by
  intro concrete represents pc
  obtain ⟨a, marked, performs⟩ := site.contract.probe _ size _ _ _ _ _ concrete has finds small
  exact (performs represents (placed.next represents.memory.intact pc)).ends
    (fun next ⟨represents, moved⟩ =>
      yields a marked next represents (pc.add moved)) (Nat.le_refl _)

theorem op {op : Op} (placed : site.Placed offset (site.plan.backend.op op))
    (runs : op.run site.env.world state = some after)
    (yields : site.Yields (offset + (site.plan.backend.op op).length) rest after value) :
    site.Yields offset ((site.plan.backend.op op).length + rest) state value :=
  performsIn placed (fun _ => site.contract.op _ _ _ _ _ site.pairs runs) yields (Op.draws_run runs)

theorem jumpIn {guard distance taken} (placed : site.Placed offset bytes)
    (emitted : bytes = site.plan.backend.jump guard distance)
    (decided : guard.taken state = some taken) (short : distance.bytes < maxDistance)
    (aligned : machine.codeAlignment ∣ distance.bytes)
    (yields : site.Yields (match (generalizing := false) taken, distance with
      | false, _ => offset + bytes.length
      | true, .ahead more => offset + bytes.length + more
      | true, .behind less => offset - less) rest state value) :
    site.Yields offset (site.plan.backend.jumpSteps bytes.length + rest) state value :=
  fun concrete represents pc =>
  (site.contract.jump _ _ _ _ _ _ _ emitted decided short aligned represents
    (placed.next represents.memory.intact pc)).ends
    (fun next ⟨represents, moved⟩ => yields next represents <| by
      cases taken <;> cases distance <;>
        simp [At, moved, show machine.pc concrete = _ from pc, address_add, address_sub,
          Distance.target, UInt64.add_assoc])
    (Nat.le_refl _)

theorem jump {guard distance taken} (placed : site.Placed offset bytes)
    (emitted : bytes = site.plan.backend.jump guard distance)
    (decided : guard.taken state = some taken) (short : distance.bytes < maxDistance)
    (aligned : machine.codeAlignment ∣ distance.bytes)
    (yields : site.Yields (match (generalizing := false) taken, distance with
      | false, _ => offset + bytes.length
      | true, .ahead more => offset + bytes.length + more
      | true, .behind less => offset - less) rest state value) :
    site.Yields offset (bytes.length + rest) state value :=
  (jumpIn placed emitted decided short aligned yields).mono rfl
    (Nat.add_le_add_right (emitted ▸ site.sizes.jumpSteps ..) _)

end Yields

/-- What the plan says of the exit and the callback is true. -/
structure Planned (site : Site machine) : Prop where
  /-- The exit is aligned. -/
  aligned : machine.codeAlignment ∣ site.plan.exit
  /-- It returns A. -/
  exit : ∀ state, site.Yields (-site.plan.exit) site.plan.exit state state.a
  /-- So does a copy of it. -/
  inlineExit : ∀ bytes offset state, site.plan.inlineExit = some bytes →
    site.Placed offset bytes → site.Yields offset bytes.length state state.a
  /-- The callback can be called. -/
  callback : ∀ packet, site.env.world.packet = some packet →
    site.env.Serves packet (site.address (-site.plan.callback)) ∧
      machine.codeAlignment ∣ site.plan.callback ∧ site.plan.callback ≤ site.plan.exit

end Site

end Surety.Jit
