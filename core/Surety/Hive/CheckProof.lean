module

public import Surety.Hive.EffectProof

/-! Accepted code keeps the facts that were checked, and so stays confined. -/

@[expose] public section

namespace Surety.Hive

open Arm64

variable {world : World} {all : Nat → Facts} {facts left : Facts} {old new : State} {index : Nat}

/-- What the second pass has checked, of facts from anywhere. -/
structure Program.Checked (program : Program) (all : Nat → Facts) : Prop where
  /-- Addresses in the code are distinct. -/ size : program.size < 2 ^ 30
  /-- So are those of the fields. -/ fields : program.fields < 2 ^ 30
  /-- The helpers are among them. -/ helpers : 8 + 8 * program.helpers ≤ program.fields
  /-- An entry relies on nothing. -/
  entries : ∀ entry ∈ program.entries, entry < program.size ∧ all entry = {}
  /-- No instruction has a flaw. -/ flawless : ∀ index < program.size, program.flawAt all index = none

theorem fold_orElse_eq_none {α} {first : Option α} {each : Nat → Option α} {count : Nat} :
    count.fold (init := first) (fun index _ found => found <|> each index) = none ↔
      first = none ∧ ∀ index < count, each index = none := by
  induction count with
  | zero => simp
  | succ count ih => simp only [Nat.fold_succ, Nat.forall_lt_succ_right, ← and_assoc, ← ih]; simp

theorem Program.checked_of_flaw {program : Program} (accepted : program.flaw = none) :
    ∃ all, program.Checked all := by
  refine ⟨fun index => program.guess[index]!.getD {}, ?_⟩
  simp only [Program.flaw, Program.flawUnder] at accepted
  split at accepted
  · cases accepted
  have ⟨entries, flawless⟩ := fold_orElse_eq_none.1 accepted
  exact ⟨by omega, by omega, by omega, by simpa using entries, by simpa using flawless⟩

/-- What it means for a register to hold this. -/
def Content.Holds (world : World) (value : UInt64) : Content → Prop
  | .anything => True
  | .start => value ∈ [world.window, world.shadow]
  | .address => ∃ start ∈ [world.window, world.shadow], (value - start).toNat < windowSize
  | .helper => world.IsHelper value

/-- What holds at every instruction. -/
structure World.Orderly (world : World) (state : State) : Prop where
  /-- The reserved registers have the run record, -/ run : state.registers runRegister = world.run
  /-- the window, -/ window : state.registers windowRegister = world.window
  /-- a frame -/ frame : (state.registers frameRegister - world.window).toNat < windowSize
  /-- and the exit. -/ exit : state.registers exitRegister = world.exit
  /-- The memory is in order. -/ memory : world.Intact state.memory

/-- What the facts mean. The credit only counts in `potential`. -/
structure Facts.Hold (world : World) (facts : Facts) (state : State) : Prop where
  /-- The scratch register holds what they say. -/
  scratch : facts.scratch.Holds world (state.registers scratchRegister)
  /-- Tested fuel is not negative. -/
  fuel : facts.gauge = .tested → 0 ≤ fuel state

/-- The state is at an instruction, and the facts there hold. -/
structure World.At (world : World) (all : Nat → Facts) (index : Nat) (state : State) : Prop where
  /-- It is one of the program's. -/ inside : index < world.size
  /-- It is the next. -/ pc : state.pc = world.address index
  /-- The reserved registers and the memory are in order. -/ orderly : world.Orderly state
  /-- Its facts hold. -/ facts : (all index).Hold world state

/-- Falls with every instruction, unless the kernel adds fuel. -/
def potential (all : Nat → Facts) (index : Nat) (state : State) : Int :=
  fuel state + (all index).credit - index

theorem World.Orderly.keep (orderly : world.Orderly old)
    (same : ∀ r ∈ reserved, new.registers r = old.registers r) (memory : world.Intact new.memory) :
    world.Orderly new := by
  refine ⟨?_, ?_, ?_, ?_, memory⟩ <;> rw [same _ (by decide)]
  · exact orderly.run
  · exact orderly.window
  · exact orderly.frame
  · exact orderly.exit

theorem Facts.Hold.content (hold : facts.Hold world old) (orderly : world.Orderly old)
    (r : Register) : (facts.content r).Holds world (old.registers r) := by
  unfold Facts.content
  repeat' split
  · simpa [*] using hold.scratch
  · simp [*, Content.Holds, orderly.window]
  · simpa [*, Content.Holds] using .inl orderly.frame
  · trivial

theorem spans_window {value : UInt64} {offset : Int} (holds : Content.address.Holds world value)
    (near : offset.natAbs + 8 ≤ guardSize) : Spans world.inWindow (value + .ofInt offset) 8 := by
  obtain ⟨start, listed, inside⟩ := holds
  refine fun more _ => List.any_eq_true.2 ⟨start, listed, decide_eq_true ?_⟩
  have := value.toNat_lt
  have := start.toNat_lt
  simp only [UInt64.ofInt, UInt64.toNat_add, UInt64.toNat_sub, UInt64.toNat_ofNat', guardSize,
    windowSize] at *
  omega

theorem spans_fields {offset count : Nat} (inside : offset + count ≤ world.fields) :
    Spans world.inFields (world.run + .ofNat offset) count := by
  refine Spans.part (fun more _ => decide_eq_true ?_) inside
  rw [UInt64.add_comm, UInt64.add_sub_cancel, UInt64.toNat_ofNat']
  omega

theorem field_holds {memory : Memory} {offset count : Nat} {value : UInt64}
    (intact : world.Intact memory) (loaded : memory.load (world.run + .ofNat offset) count = some value) :
    (world.field offset count).Holds world value := by
  unfold Program.field
  repeat' split
  any_goals trivial
  all_goals obtain rfl : count = 8 := by omega
  · subst offset
    have := intact.shadow
    simp_all [Content.Holds]
  · have := intact.helpers (offset / 8 - 1) (by omega)
    rw [show 8 + 8 * (offset / 8 - 1) = offset by omega, loaded] at this
    exact ⟨_, by omega, Option.some.inj this⟩

theorem fuel_sub {amount : Nat} (solvent : 0 ≤ fuel old) (small : amount < 2 ^ 24)
    (paid : new.registers fuelRegister = old.registers fuelRegister - .ofNat amount) :
    fuel new = fuel old - amount := by
  have := (old.registers fuelRegister).toNat_lt
  simp only [fuel, paid, BitVec.toInt_eq_toNat_cond, UInt64.toNat_toBitVec, UInt64.toNat_sub,
    UInt64.toNat_ofNat'] at *
  split at solvent <;> split <;> omega

theorem address_add {distance : Int} (forward : 0 ≤ index + distance) :
    world.address index + 4 + .ofInt (4 * (distance - 1)) = world.address (index + distance).toNat := by
  simp only [World.address, ← UInt64.toNat_inj, UInt64.ofInt, UInt64.toNat_add, UInt64.toNat_ofNat',
    UInt64.reduceToNat]
  omega

theorem address_succ : world.address index + 4 = world.address (index + 1) := by
  rw [World.address, World.address, Nat.mul_succ, UInt64.ofNat_add, UInt64.add_assoc]
  rfl

theorem address_inj {other : Nat} (small : index < 2 ^ 30) (smallToo : other < 2 ^ 30)
    (same : world.address index = world.address other) : index = other := by
  rw [World.address, World.address, UInt64.add_right_inj, ← UInt64.toNat_inj, UInt64.toNat_ofNat',
    UInt64.toNat_ofNat'] at same
  omega

section
variable {done : Effect} {successors : List (Int × Facts)}

theorem stays (allowed : done.successors world.toProgram facts = .ok successors)
    (hold : facts.Hold world old) (orderly : world.Orderly old) : done.Stays world old := by
  cases done <;> try trivial
  all_goals simp only [Effect.successors] at allowed; (repeat' split at allowed) <;> cases allowed
  any_goals rw [Effect.Stays, orderly.run]; exact spans_fields (by omega)
  next near => exact spans_window (near.1 ▸ hold.content orderly _) near.2

/-- It writes the fuel only to pay, and no reserved register. -/
theorem written_free (allowed : done.successors world.toProgram facts = .ok successors) :
    (∃ amount, done = .pay amount) ∨ isFree done.written := by
  cases done
  case pay => exact .inl ⟨_, rfl⟩
  case compute | readField | access =>
    right
    simp only [Effect.successors] at allowed
    split at allowed
    · cases allowed
    split at allowed
    · cases allowed
    simpa [Effect.written] using ‹¬(!isFree _) = true›
  all_goals exact .inr rfl

theorem Writes.of_isFree {d : Option Register} (writes : Writes d old new) (free : isFree d) :
    fuel new = fuel old ∧ ∀ r ∈ reserved, new.registers r = old.registers r := by
  have same (r) (kept : r = fuelRegister ∨ r ∈ reserved) := writes r <| by
    rintro rfl
    simp_all [isFree]
  exact ⟨by rw [fuel, fuel, same _ (.inl rfl)], fun r kept => same r (.inr kept)⟩

/-- The state after an instruction is at one of its successors, with the facts that it leaves. -/
def Arrives (world : World) (facts : Facts) (successors : List (Int × Facts)) (old new : State) :
    Prop :=
  ∃ distance left, (distance, left) ∈ successors ∧ new.pc = (old.branch distance).pc ∧
    left.Hold world new ∧ fuel new + left.credit ≤ fuel old + facts.credit

theorem Arrives.next (pc : new.pc = old.pc) (hold : left.Hold world new)
    (paid : fuel new + left.credit ≤ fuel old + facts.credit) (listed : (1, left) ∈ successors) :
    Arrives world facts successors old new :=
  ⟨1, left, listed, by rw [pc, State.branch]; exact (UInt64.add_zero _).symm, hold, paid⟩

theorem arrives (allowed : done.successors world.toProgram facts = .ok successors)
    (hold : facts.Hold world old) (orderly : world.Orderly old)
    (writes : Writes done.written old new) (does : done.Does old new) :
    done = .call ∨ done = .exit ∨ Arrives world facts successors old new := by
  have kept (other : done.written ≠ some scratchRegister) (same : fuel new = fuel old) :
      facts.Hold world new := ⟨writes _ other ▸ hold.scratch, same ▸ hold.fuel⟩
  have free := written_free allowed
  cases done
  case call => exact .inl rfl
  case exit => exact .inr (.inl rfl)
  case trap => cases does
  all_goals refine .inr (.inr ?_)
  all_goals simp only [Effect.successors] at allowed; split at allowed <;> try (cases allowed; done)
  case pay.isFalse amount tested =>
    have paid := fuel_sub (hold.fuel (by simpa using tested)) does.2.1 does.2.2
    cases allowed
    exact .next (left := { credit := amount, gauge := .untested }) does.1 ⟨trivial, nofun⟩
      (by simp only; omega) (.head _)
  all_goals have same := (writes.of_isFree (free.resolve_left nofun)).1
  case testFuel.isFalse offset _ =>
    have scratch := (kept nofun same).scratch
    cases allowed
    simp only [Effect.Does] at does
    split at does
    · exact ⟨_, _, .head _, does, ⟨scratch, fun _ => by omega⟩, by simp only; omega⟩
    · exact .next does (left := { facts with gauge := .empty }) ⟨scratch, nofun⟩
        (by simp only; omega) (by simp)
  all_goals have solvent : 0 ≤ fuel new := same ▸ hold.fuel (by simp_all)
  all_goals
    have fresh (pc : new.pc = old.pc) (scratch : Content)
        (holds : scratch.Holds world (new.registers scratchRegister)) :
        Arrives world facts [(1, { scratch })] old new :=
      .next pc ⟨holds, fun _ => solvent⟩ (by simp only; omega) (.head _)
  case jump.isFalse => cases allowed; exact ⟨_, _, .head _, does, kept nofun same, by omega⟩
  case branch.isFalse =>
    cases allowed
    obtain taken | passed := does
    · exact ⟨_, _, .head _, taken, kept nofun same, by omega⟩
    · exact .next passed (kept nofun same) (by omega) (by simp)
  case point.isFalse base _ =>
    cases allowed
    split
    next known => exact fresh does.1 .address ⟨_, (known ▸ hold.content orderly base :), does.2⟩
    next => exact fresh does.1 .anything trivial
  all_goals (repeat' split at allowed) <;> cases allowed
  next => exact fresh does .anything trivial
  next other => exact .next does (kept other same) (by omega) (.head _)
  next scratch => exact fresh does.1 _ (field_holds orderly.memory (orderly.run ▸ scratch ▸ does.2 scratch))
  next other => exact .next does.1 (kept (by simpa [Effect.written] using other) same) (by omega) (.head _)
  next => exact fresh does .anything trivial

end

variable (checked : world.Checked all)

/-- The next instruction relies on nothing but credit that this one had. -/
def Resumes (world : World) (all : Nat → Facts) (index : Nat) : Prop :=
  index + 1 < world.size ∧ (all (index + 1)).scratch = .anything ∧
    (all (index + 1)).credit ≤ (all index).credit

/-- What the second pass has found at one instruction. -/
structure Found (world : World) (all : Nat → Facts) (index : Nat) (done : Effect)
    (successors : List (Int × Facts)) : Prop where
  /-- Its effect is allowed. -/
  allowed : done.successors world.toProgram (all index) = .ok successors
  /-- It leads to instructions whose facts follow. -/
  leads : ∀ distance left, (distance, left) ∈ successors → ∃ target < world.size,
    (target : Int) = index + distance ∧ left.mismatch (all target) distance = none

include checked in
theorem World.At.found (here : world.At all index old) : ∃ instruction done successors,
    Extended.next old = some instruction ∧ effect instruction = some done ∧
      Found world all index done successors := by
  have flawless := checked.flawless index here.inside
  rw [Extended.next, here.pc, here.orderly.memory.code index here.inside]
  unfold Program.flawAt at flawless
  split at flawless
  · cases flawless
  next successors allowed =>
  unfold Program.successors at allowed
  split at allowed
  next done decoded =>
    have ⟨instruction, decoded, known⟩ := Option.bind_eq_some_iff.1 decoded
    refine ⟨instruction, done, successors, decoded, known, allowed, fun distance left listed => ?_⟩
    have fits := List.findSome?_eq_none_iff.1 flawless _ listed
    simp only at fits
    split at fits
    · cases fits
    · exact ⟨_, by omega, by omega, fits⟩
  · cases allowed

theorem of_mismatch {wanted : Facts} {distance : Int} (fits : left.mismatch wanted distance = none) :
    wanted.credit < left.credit + distance ∧
      (wanted.scratch = .anything ∨ wanted.scratch = left.scratch) ∧
      left.gauge.ctorIdx ≤ wanted.gauge.ctorIdx := by
  unfold Facts.mismatch at fits
  (repeat' split at fits) <;> cases fits
  exact ⟨by omega, by grind, by omega⟩

section
variable {done : Effect} {successors : List (Int × Facts)} {credit : Nat}

theorem Found.arrive (found : Found world all index done successors) (pc : old.pc = world.address index + 4)
    (orderly : world.Orderly new) (arrives : Arrives world (all index) successors old new) :
    ∃ target, world.At all target new ∧ potential all target new < potential all index old := by
  obtain ⟨distance, left, listed, there, hold, paid⟩ := arrives
  have ⟨target, inside, sum, fits⟩ := found.leads distance left listed
  have ⟨credit, scratch, gauge⟩ := of_mismatch fits
  refine ⟨target, ⟨inside, ?_, orderly, ?_, fun tested => hold.fuel ?_⟩, by unfold potential; omega⟩
  · rw [there, State.branch]
    simp only [pc]
    rw [address_add (by omega), ← sum, Int.toNat_natCast]
  · obtain same | same := scratch <;> rw [same]
    · trivial
    · exact hold.scratch
  · revert gauge
    rw [tested]
    cases left.gauge <;> decide

theorem Found.resumes (found : Found world all index done successors)
    (only : successors = [(1, { credit })]) (paid : credit ≤ (all index).credit) :
    Resumes world all index := by
  have ⟨target, inside, sum, fits⟩ := found.leads 1 { credit } (by simp [only])
  obtain rfl : target = index + 1 := by omega
  have ⟨credit, scratch, _⟩ := of_mismatch fits
  exact ⟨inside, by simpa using scratch, by simp only at credit; omega⟩

theorem Found.resumes_access {base offset t}
    (found : Found world all index (.access base offset t) successors) : Resumes world all index := by
  have allowed := found.allowed
  simp only [Effect.successors] at allowed
  (repeat' split at allowed) <;> cases allowed
  exact found.resumes rfl (Nat.zero_le _)

end

theorem Resumes.at (resumes : Resumes world all index) (pc : new.pc = world.address index + 4)
    (orderly : world.Orderly new) (solvent : 0 ≤ fuel new) : world.At all (index + 1) new ∧
      (fuel new ≤ fuel old → potential all (index + 1) new < potential all index old) := by
  have ⟨inside, scratch, credit⟩ := resumes
  refine ⟨⟨inside, ?_, orderly, by rw [scratch]; trivial, fun _ => solvent⟩, by unfold potential; omega⟩
  rw [pc, address_succ]

/-- The state in which an instruction runs. -/
abbrev passed (state : State) : State := { state with pc := state.pc + 4, expectsLandingPad := false }

theorem World.At.passed (here : world.At all index old) :
    (all index).Hold world (passed old) ∧ world.Orderly (passed old) :=
  ⟨⟨here.facts.scratch, here.facts.fuel⟩, here.orderly.keep (fun _ _ => rfl) here.orderly.memory⟩

theorem execute_of_step {instruction} (next : Extended.next old = some instruction)
    (ran : Extended.step old = some new) : Extended.execute (passed old) instruction = some new := by
  simp only [Extended.step, next, Option.bind_eq_bind, Option.bind_some,
    Option.ite_none_left_eq_some] at ran
  exact ran.2.2

include checked in
theorem World.At.step_confine (here : world.At all index old) :
    Extended.step (world.confine old) = (Extended.step old).map world.confine := by
  have ⟨instruction, done, _, next, known, found⟩ := here.found checked
  have behaves := behaves_of_effect known (stays found.allowed here.passed.1 here.passed.2)
  have nextToo : Extended.next (world.confine old) = some instruction :=
    (congrArg Extended.decode World.limit_fetch).trans next
  simp only [Extended.step, next, nextToo, Option.bind_eq_bind, Option.bind_some,
    apply_ite (Option.map world.confine), ← behaves.confined]
  rfl

/-- Where an instruction has led. -/
inductive Led (world : World) (all : Nat → Facts) (index : Nat) (old new : State) : Prop
  /-- To another. -/
  | own (target : Nat) : world.At all target new →
    potential all target new < potential all index old → Led world all index old new
  /-- To a helper. -/
  | helper : world.IsHelper new.pc → new.registers 30 = world.address index + 4 →
    Resumes world all index → Led world all index old new
  /-- To the exit. -/
  | exit : new.pc = world.exit → Led world all index old new

variable (separate : world.IsSeparate)
include checked separate

theorem World.At.step (here : world.At all index old) (ran : Extended.step old = some new) :
    (∀ r ∈ reserved, new.registers r = old.registers r) ∧ fuel new ≤ fuel old ∧ world.Orderly new ∧
      Led world all index old new := by
  have ⟨instruction, done, successors, next, known, found⟩ := here.found checked
  have ⟨hold, orderly⟩ := here.passed
  have allowed := found.allowed
  have ⟨writes, does, memory⟩ :=
    (behaves_of_effect known (stays allowed hold orderly)).result new (execute_of_step next ran)
  have ⟨less, same⟩ : fuel new ≤ fuel old ∧ ∀ r ∈ reserved, new.registers r = old.registers r := by
    obtain ⟨amount, rfl⟩ | free := written_free allowed
    · simp only [Effect.successors] at allowed
      split at allowed <;> cases allowed
      have : fuel new = fuel old - amount := fuel_sub (hold.fuel (by simp_all)) does.2.1 does.2.2
      exact ⟨by omega, fun r listed => writes r (by rintro ⟨⟩; revert listed; decide)⟩
    · exact (writes.of_isFree free).imp Int.le_of_eq id
  have orderlyToo :=
    here.orderly.keep same (orderly.memory.of_differsOnly separate checked.helpers memory)
  refine ⟨same, less, orderlyToo, ?_⟩
  obtain rfl | rfl | arrives := arrives allowed hold orderly writes does
  · simp only [Effect.successors] at allowed
    (repeat' split at allowed) <;> cases allowed
    next helper =>
    exact .helper (does.1 ▸ (helper ▸ hold.scratch :)) (here.pc ▸ does.2)
      (found.resumes rfl (Nat.zero_le _))
  · exact .exit (Eq.trans does orderly.exit)
  · have ⟨target, there, falls⟩ := found.arrive (congrArg (· + 4) here.pc) orderlyToo arrives
    exact .own target there falls

theorem World.At.next (here : world.At all index old) (next : world.Next old new) :
    ∃ target, world.At all target new ∧
      (fuel new ≤ fuel old → potential all target new < potential all index old) := by
  cases next with
  | instruction ran isOwn keeps =>
    obtain ⟨-, -, orderly, ⟨target, there, falls⟩ | ⟨isHelper, -, -⟩ | ⟨exits⟩⟩ :=
      here.step checked separate ran
    · exact ⟨target, ⟨there.inside, there.pc, orderly.keep (fun _ _ => rfl) (keeps orderly.memory),
        there.facts.scratch, there.facts.fuel⟩, fun _ => falls⟩
    · exact absurd isOwn (separate.helpers _ isHelper)
    · exact absurd (exits ▸ isOwn) separate.exit.1
  | helper ran isHelper back pc =>
    obtain ⟨-, -, orderly, ⟨target, there, -⟩ | ⟨-, link, resumes⟩ | ⟨exits⟩⟩ :=
      here.step checked separate ran
    · exact absurd ⟨target, there.inside, there.pc⟩ (separate.helpers _ isHelper)
    · exact ⟨_, resumes.at (pc.trans link) (orderly.keep back.registers (back.memory orderly.memory))
        back.fuel⟩
    · exact absurd (exits ▸ isHelper) separate.exit.2
  | exception resumable back pc =>
    have ⟨instruction, done, successors, next, known, found⟩ := here.found checked
    refine ⟨_, Resumes.at ?_ (here.pc ▸ pc)
      (here.orderly.keep back.registers (back.memory here.orderly.memory)) back.fuel⟩
    rw [next] at resumable
    rw [Option.any_some] at resumable
    unfold isResumable at resumable
    split at resumable <;> cases resumable <;> cases known
    · cases found.allowed
      exact found.resumes rfl (Nat.le_refl _)
    all_goals exact found.resumes_access

theorem World.Reaches.at (reaches : world.Reaches new) : ∃ index, world.At all index new := by
  induction reaches with
  | entry entered =>
    have ⟨index, listed, pc⟩ := entered.pc
    have ⟨inside, plain⟩ := checked.entries index listed
    exact ⟨index, inside, pc, ⟨entered.run, entered.window, entered.frame, entered.exit, entered.memory⟩,
      plain ▸ ⟨trivial, fun _ => entered.fuel⟩⟩
  | next _ next ih =>
    have ⟨_, here⟩ := ih
    exact (here.next checked separate next).imp fun _ => And.left

theorem World.At.runs {count : Nat} (here : world.At all index old) (runs : world.Runs count old new) :
    ∃ target, world.At all target new ∧ potential all target new + count ≤ potential all index old := by
  induction runs with
  | done => exact ⟨index, here, by omega⟩
  | next _ next less ih =>
    have ⟨_, before, fell⟩ := ih here
    have ⟨target, there, falls⟩ := before.next checked separate next
    exact ⟨target, there, by have := falls less; omega⟩

theorem World.At.cycle {count : Nat} (here : world.At all index old) (runs : world.Runs count old new)
    (again : new.pc = old.pc) : fuel new + count ≤ fuel old := by
  have ⟨target, there, fell⟩ := here.runs checked separate runs
  have := checked.size
  obtain rfl : target = index := address_inj (Nat.lt_trans there.inside this)
    (Nat.lt_trans here.inside this) (by rw [← there.pc, again, here.pc])
  unfold potential at fell
  omega

omit separate in
/-- Only a trap is allowed where the gauge is empty. -/
theorem World.At.traps (here : world.At all index old) (empty : (all index).gauge = .empty) :
    Extended.step old = none := by
  have ⟨instruction, done, _, next, known, found⟩ := here.found checked
  have allowed := found.allowed
  refine Option.eq_none_iff_forall_ne_some.2 fun new ran => ?_
  have ⟨_, does, _⟩ := (behaves_of_effect known (stays allowed here.passed.1 here.passed.2)).result new
    (execute_of_step next ran)
  cases done <;> first | exact does | simp [Effect.successors, empty] at allowed

theorem World.At.stops (here : world.At all index old) (debt : fuel old < 0)
    (ran : Extended.step old = some new) : Extended.step new = none := by
  have ⟨instruction, done, _, next, known, found⟩ := here.found checked
  have allowed := found.allowed
  have untested : (all index).gauge ≠ .tested := fun tested => by have := here.facts.fuel tested; omega
  have ⟨writes, does, _⟩ := (behaves_of_effect known (stays allowed here.passed.1 here.passed.2)).result
    new (execute_of_step next ran)
  cases done
  case testFuel offset =>
    simp only [Effect.successors] at allowed
    split at allowed <;> cases allowed
    have ⟨target, inside, sum, fits⟩ := found.leads _ _ (.tail _ (.head _))
    obtain rfl : target = index + 1 := by omega
    have pc : new.pc = world.address (index + 1) := by
      rw [show new.pc = old.pc + 4 from does.trans (if_neg (Int.not_le.2 debt)), here.pc, address_succ]
    obtain ⟨-, -, -, ⟨target, there, -⟩ | ⟨isHelper, -, -⟩ | ⟨exits⟩⟩ := here.step checked separate ran
    · have small := checked.size
      obtain rfl : target = index + 1 :=
        address_inj (Nat.lt_trans there.inside small) (by omega) (there.pc.symm.trans pc)
      refine there.traps checked ?_
      have gauge := (of_mismatch fits).2.2
      revert gauge
      cases (all (index + 1)).gauge <;> simp only <;> decide
    · exact absurd ⟨_, inside, pc⟩ (separate.helpers _ isHelper)
    · exact absurd ⟨_, inside, exits ▸ pc⟩ separate.exit.1
  case trap => cases does
  all_goals simp [Effect.successors, untested] at allowed

end Surety.Hive
