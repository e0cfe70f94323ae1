module

public import Surety.Jit.EnvProof

/-!
Code that does the same wherever it lies. With `Does`, a back end's proof needs no thought of the
`pc`, or of whether its stores leave the code alone.
-/

@[expose] public section

namespace Surety.Jit

open Native

/-- How to move a machine to another instruction. -/
structure Mover (machine : Machine) where
  /-- The state, about to run the instruction at an address, with no landing pad expected. -/
  «at» : machine.State → UInt64 → machine.State
  /-- It is there. -/
  pc_at : ∀ state address, machine.pc («at» state address) = machine.wrap address
  /-- Only the bits of an address that fit in a word count. -/
  at_wrap : ∀ state address, «at» state (machine.wrap address) = «at» state address
  /-- Where it was makes no difference. -/
  at_at : ∀ state first address, «at» («at» state first) address = «at» state address
  /-- It can stay where it is. -/
  at_self : ∀ state, machine.expectsLandingPad state = false →
    machine.wrap (machine.pc state) = machine.pc state → «at» state (machine.pc state) = state
  /-- Nothing else changes. -/
  jumped : ∀ state address, Jumped state («at» state address)
  /-- Not even the reserved register. -/
  reserved : ∀ state address, machine.reserved («at» state address) = machine.reserved state
  /-- Alignment survives wrapping around. -/
  alignment : machine.codeAlignment ∣ 2 ^ 32

variable {machine : Machine} {mover : Mover machine} {state next : machine.State}
  {bytes more : List UInt8} {pc : UInt64} {steps bound : Nat} {post goal : machine.State → Prop}

theorem Next.left (here : Next state (bytes ++ more)) : Next state bytes :=
  { here with code := (Memory.hasCode_append.mp here.code).1 }

/-- After some whole instructions comes the rest, in any state that has kept the code. -/
theorem Next.rest {floor} (here : Next state (bytes ++ more))
    (whole : machine.codeAlignment ∣ bytes.length) (wraps : machine.codeAlignment ∣ 2 ^ 32)
    (keeps : (machine.memory state).Keeps (machine.memory next) floor)
    (moved : machine.pc next = machine.wrap (machine.pc state + .ofNat bytes.length)) :
    Next next more := by
  have within := keeps.within here.within
  refine ⟨moved ▸ (keeps.hasCode (Memory.hasCode_append.mp here.code).2).wrap within, ?_, within,
    by simp [moved]⟩
  have whole64 : machine.codeAlignment ∣ 2 ^ 64 := Nat.dvd_trans wraps (by decide)
  rw [moved, WordSize.dvd_wrap wraps, UInt64.toNat_add, Nat.dvd_mod_iff whole64]
  exact Nat.dvd_add here.aligned (by rwa [UInt64.toNat_ofNat', Nat.dvd_mod_iff whole64])

/-- A step stores only what is writable, and nothing below the stack pointer. It leaves the reserved
register alone. -/
def Tidy (machine : Machine) (state next : machine.State) : Prop :=
  machine.reserved next = machine.reserved state ∧ (machine.memory next = machine.memory state ∨
    (∃ floor, (machine.memory state).Keeps (machine.memory next) floor) ∧
      ∀ address, address < machine.sp next →
        (machine.memory next).byte address = (machine.memory state).byte address)

theorem Tidy.keeps (tidy : Tidy machine state next) :
    ∃ floor, (machine.memory state).Keeps (machine.memory next) floor :=
  tidy.2.elim (fun same => ⟨0, same ▸ .refl ..⟩) And.left

theorem Tidy.orderly (tidy : Tidy machine state next) (mover : Mover machine) (pc target : UInt64) :
    machine.Orderly (mover.at state pc) (mover.at next target) := by
  refine ⟨?_, by rw [mover.reserved, mover.reserved, tidy.1]⟩
  rw [(mover.jumped ..).memory, (mover.jumped ..).memory, (mover.jumped ..).frame.sp]
  exact tidy.2.elim (fun same _ _ => by rw [same]) And.right

/-- Wherever they lie, the bytes take `state` to one that meets `post` in at most so many steps, and
it falls out of their end. -/
def Mover.Does (mover : Mover machine) (steps : Nat) (bytes : List UInt8) (state : machine.State)
    (post : machine.State → Prop) : Prop :=
  ∀ pc more, Next (mover.at state pc) (bytes ++ more) →
    Reaches machine steps (mover.at state pc) fun final => ∃ result, post result ∧
      final = mover.at result (pc + .ofNat bytes.length) ∧ Next final more

theorem Mover.rest (here : Next (mover.at state pc) (bytes ++ more))
    (whole : machine.codeAlignment ∣ bytes.length) (tidy : Tidy machine state next) :
    Next (mover.at next (pc + .ofNat bytes.length)) more :=
  have ⟨floor, keeps⟩ := tidy.keeps
  here.rest (floor := floor) whole mover.alignment
    (by rwa [(mover.jumped ..).memory, (mover.jumped ..).memory]) (by simp [mover.pc_at])

namespace Mover.Does

theorem nil (holds : post state) : mover.Does steps [] state post :=
  fun _ _ here => .done ⟨state, holds, by simp, here⟩

theorem one (runs : ∀ pc, Next (mover.at state pc) bytes →
      machine.step (mover.at state pc) = some (mover.at next (pc + .ofNat bytes.length)))
    (whole : machine.codeAlignment ∣ bytes.length) (tidy : Tidy machine state next)
    (holds : post next) : mover.Does 1 bytes state post := fun pc _ here =>
  .step (runs pc here.left) (tidy.orderly ..) (.done ⟨next, holds, rfl, rest here whole tidy⟩)
    Nat.one_pos

theorem mono (does : mover.Does steps bytes state post) (implies : ∀ final, post final → goal final)
    (le : steps ≤ bound := by omega) : mover.Does bound bytes state goal := fun pc more here =>
  (does pc more here).mono le fun _ ⟨result, holds, there⟩ => ⟨result, implies _ holds, there⟩

theorem append {rest second} (does : mover.Does steps bytes state post)
    (after : ∀ next, post next → mover.Does rest second next goal) :
    mover.Does (steps + rest) (bytes ++ second) state goal := by
  intro pc more here
  rw [List.append_assoc] at here
  refine (does pc _ here).trans ?_ (Nat.le_refl _)
  rintro _ ⟨next, holds, rfl, here⟩
  rw [List.length_append, UInt64.ofNat_add, ← UInt64.add_assoc]
  exact after next holds _ _ here

/-- The same, from where the state is. -/
theorem reaches (does : mover.Does steps bytes state post)
    (landed : machine.expectsLandingPad state = false) (here : Next state bytes)
    (implies : ∀ result address, post result → goal (mover.at result address)) :
    Reaches machine steps state fun final =>
      goal final ∧ machine.pc final = machine.wrap (machine.pc state + .ofNat bytes.length) := by
  have runs := does (machine.pc state) []
  rw [mover.at_self _ landed here.fits, List.append_nil] at runs
  exact (runs here).mono (Nat.le_refl _) fun _ ⟨_, holds, is, _⟩ =>
    is ▸ ⟨implies _ _ holds, mover.pc_at ..⟩

end Mover.Does

variable {allocation : Allocation machine} {env : Env machine} {before after : State}

/-- What a state stands for does not depend on where it is. -/
def Mover.Keeps (mover : Mover machine) (allocation : Allocation machine) : Prop :=
  ∀ {env state concrete} address, Represents allocation env state concrete →
    Represents allocation env state (mover.at concrete address)

theorem Mover.Keeps.performs (keeps : mover.Keeps allocation)
    (does : Represents allocation env before state →
      mover.Does steps bytes state (Represents allocation env after)) :
    PerformsIn allocation env steps bytes before after state := fun represents here =>
  (does represents).reaches represents.landed here fun _ => keeps

/-- The prologue, after the landing pad if there is one. -/
theorem Mover.Keeps.enters {pad : Bool} (keeps : mover.Keeps allocation)
    (lands : machine.landingPad = [] ∧ machine.expectsLandingPad env.entry = false ∨
      machine.landingPad ≠ [] ∧ machine.codeAlignment ∣ machine.landingPad.length ∧
      (Next env.entry machine.landingPad → machine.step env.entry =
        some (mover.at env.entry (machine.pc env.entry + .ofNat machine.landingPad.length))))
    (does : ∀ pc, mover.Does bytes.length bytes (mover.at env.entry pc) fun final =>
      ∃ a x, Represents allocation env { a, x } final)
    {all} (is : all = (if pad then machine.landingPad else []) ++ bytes)
    (padded : machine.expectsLandingPad env.entry → pad) (here : Next env.entry all) :
    Reaches machine all.length env.entry fun final =>
      (∃ a x, Represents allocation env { a, x } final) ∧
        machine.pc final = machine.wrap (machine.pc env.entry + .ofNat all.length) := by
  have body (pc) (here : Next (mover.at env.entry pc) bytes) :=
    (does pc).reaches (goal := fun final => ∃ a x, Represents allocation env { a, x } final)
      (mover.jumped ..).frame.landed here fun _ _ ⟨a, x, holds⟩ => ⟨a, x, keeps _ holds⟩
  have unpadded (landed : machine.expectsLandingPad env.entry = false) :=
    mover.at_self _ landed here.fits ▸ body (machine.pc env.entry)
  subst is
  cases pad
  · exact unpadded (by simpa using padded) here
  rcases lands with ⟨none, landed⟩ | ⟨some, whole, steps⟩
  · simp only [none, ite_self] at here ⊢
    exact unpadded landed here
  have jumped := mover.jumped env.entry (machine.pc env.entry + .ofNat machine.landingPad.length)
  have := List.length_pos_iff.mpr some
  rw [if_pos rfl] at here ⊢
  refine .step (steps here.left) ⟨fun _ _ => by rw [jumped.memory], mover.reserved ..⟩
    ((body _ (here.rest whole mover.alignment (by rw [jumped.memory]; exact .refl _ 0)
      (mover.pc_at ..))).mono
      (Nat.le_refl _) fun _ ⟨holds, moved⟩ => ⟨holds, ?_⟩) (by simp; omega)
  simp [moved, mover.pc_at, UInt64.add_assoc]

/-- The function entered in `env` has only to return `value`. -/
def Leaves (env : Env machine) (value : UInt32) (final : machine.State) : Prop :=
  machine.AboutToReturn env.entry final ∧ (machine.result final).toUInt32 = value ∧
    env.Intact (machine.memory final)

/-- The epilogue. -/
theorem Mover.Does.leaves {value} (does : mover.Does bytes.length bytes state (Leaves env value))
    (landed : machine.expectsLandingPad state = false) (here : Next state bytes) :
    Reaches machine bytes.length state fun final =>
      machine.AboutToReturn env.entry final ∧ (machine.result final).toUInt32 = value ∧
        env.Intact (machine.memory final) ∧
        machine.pc final = machine.wrap (machine.pc state + .ofNat bytes.length) := by
  refine (does.reaches (goal := Leaves env value) landed here ?_).mono (Nat.le_refl _)
    fun _ ⟨⟨frame, result, intact⟩, moved⟩ => ⟨frame, result, intact, moved⟩
  intro result address ⟨⟨link, sp, saved, _⟩, gives, intact⟩
  have ⟨frame, memory, _, same⟩ := mover.jumped result address
  exact ⟨⟨frame.returnAddress.trans link, frame.sp.trans sp, frame.calleeSaved.trans saved,
    frame.landed⟩, same ▸ gives, memory ▸ intact⟩

/-- A call of the callback: `first` gets ready, `call` is one instruction, and `last` takes in the
answer. -/
theorem Mover.Keeps.callsBack {first call last : List UInt8}
    {there back behind packet request offset}
    {ready : machine.State → Prop} (keeps : mover.Keeps allocation)
    (prepares : Represents allocation env before state → mover.Does there first state ready)
    (whole : machine.codeAlignment ∣ call.length)
    (calls : Represents allocation env before state → ∀ now pc, ready now →
      Next (mover.at now pc) call → ∃ called, Tidy machine now called ∧
        machine.step (mover.at now pc) =
          some (mover.at called (pc - .ofNat (first.length + behind))) ∧
        machine.returnAddress called = some (machine.wrap (pc + .ofNat call.length)) ∧
        ∀ address, Requests env before request offset (mover.at called address) ∧ ∀ returned,
          Answers (request.answer packet before.draws offset before.x before.a)
            (mover.at called address) returned →
          mover.Does back last returned
            (Represents allocation env (before.answered packet request offset)))
    (enough : there + 3 + back ≤ steps) :
    CallsBack allocation env steps (first ++ (call ++ last)) behind packet request offset before
      state := by
  intro represents here
  have runs := prepares represents (machine.pc state) (call ++ last)
  rw [mover.at_self _ represents.landed here.fits] at runs
  refine ⟨there + 1, back, by omega, (runs here).trans ?_ (Nat.le_refl _)⟩
  rintro _ ⟨now, holds, rfl, here⟩
  obtain ⟨called, tidy, steps, link, asks⟩ := calls represents now _ holds here.left
  refine .step steps (tidy.orderly ..) (.done ⟨?_, (asks _).1, fun returned answers => ?_⟩)
    Nat.one_pos
  · rw [mover.pc_at, UInt64.ofNat_add]; congr 1; grind
  have pc := answers.returned.pc
  rw [(mover.jumped ..).frame.returnAddress, link, Option.some.injEq] at pc
  have rest := mover.rest here whole tidy
  have memory := answers.memory
  rw [(mover.jumped ..).memory] at memory
  have next : Next returned last := Next.rest (bytes := []) rest (Nat.dvd_zero _) mover.alignment
    (by rwa [(mover.jumped ..).memory]) (by simp [← pc, mover.pc_at])
  refine (((asks _).2 _ answers).reaches answers.returned.landed next fun _ => keeps).mono
    (Nat.le_refl _) fun final ⟨represents, moved⟩ => ⟨represents, ?_⟩
  simp [moved, ← pc, UInt64.add_assoc]

end Surety.Jit
