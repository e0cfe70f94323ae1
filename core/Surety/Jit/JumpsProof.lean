module

public import Surety.Jit.YieldsProof

/-! The invariant of a layout, and that operations, jumps and shared code keep it. -/

@[expose] public section

namespace Surety.Jit.Site

variable {machine : Machine} (site : Site machine)

/-- The layout's bytes are in memory, around the origin. -/
structure Loaded (layout : Layout) : Prop where
  /-- The hot part. -/
  hot : (machine.memory site.env.entry).HasCode (site.address (-layout.size)) (site.hot layout)
  /-- The cold part. -/
  cold : (machine.memory site.env.entry).HasCode
    (site.address (layout.coldSize - layout.coldBytes.length)) layout.coldBytes
  /-- Every jump within it is in range. -/
  short : layout.size + layout.coldSize < maxDistance

/-- The hot position can be jumped to. -/
def _root_.Surety.Jit.Layout.Has (machine : Machine) (layout : Layout) (position : Nat) : Prop :=
  machine.codeAlignment ∣ position ∧ position ≤ layout.size

/-- From the hot position, the function returns `value`, running no hot byte twice. -/
def Leads (layout : Layout) (position : Nat) (state : State) (value : UInt32) : Prop :=
  site.Yields (-position) (position + layout.toll) state value

/-- The shared call gets the bytes that a ticket asks for. If they are missing the function returns
0, and if the ticket is not yet given out, it passes all the tests. -/
def Asks (start stop loads steps : Nat) : Prop :=
  ∀ (state : State) value packet size offset rest, site.env.world.packet = some packet →
    site.env.world.serves (.bytes size) offset → state.t = some offset →
    state.a.toNat % 8 = size.bytes → loads ≤ state.a.toNat % 0x80 / 8 →
    site.plan.exit ≤ rest → (packet.load size offset = none → value = 0) →
    (∀ a, packet.load size offset = some a →
      site.Yields stop rest ((state.set (state.a % 0x80) .t).set a .a) value) →
    site.Yields start (steps + rest) state value

/-- What the layout remembers is true. -/
structure Sound (layout : Layout) : Prop where
  /-- Its front is aligned. -/
  size : machine.codeAlignment ∣ layout.size
  /-- So is its end. -/
  coldSize : machine.codeAlignment ∣ layout.coldSize
  /-- It includes the exit. -/
  exit : site.plan.exit ≤ layout.size
  /-- It includes its entry. -/
  entry : layout.Has machine layout.entry
  /-- A relay whose guard holds is as good as its target. -/
  relays : ∀ relay ∈ layout.relays, layout.Has machine relay.position ∧
    ∀ state value more, relay.guard.taken state = some true →
      site.Yields (-relay.target) (relay.target + more) state value →
      site.Yields (-relay.position) (relay.position + more) state value
  /-- A return returns its constant. -/
  returns : ∀ known ∈ layout.returns, layout.Has machine known.2 ∧
    ∀ state, site.Leads layout known.2 state known.1
  /-- A fork is as good as the side that it takes. -/
  forks : ∀ fork ∈ layout.forks, layout.Has machine fork.position ∧
    ∀ state value taken more, fork.guard.taken state = some taken →
      (let next := if taken then fork.target else fork.other
      site.Yields (-next) (next + more) state value) →
      site.Yields (-fork.position) (fork.position + more) state value
  /-- The slow paths have bytes enough for their steps. -/
  toll : layout.toll ≤ layout.coldSize
  /-- The shared call can be jumped to. -/
  start : machine.codeAlignment ∣ layout.shared.start ∧ layout.shared.start ≤ layout.coldSize
  /-- It works. -/
  asks : site.Asks layout.shared.start layout.shared.stop layout.shared.loads layout.shared.steps
  /-- Its door is as good, for bytes outside the linear part. -/
  door : ∀ door, layout.shared.door = some door → layout.Has machine door ∧
    ∀ state value rest, state.flags .ge = some false →
      site.Yields layout.shared.start rest state value →
      site.Yields (-door) (layout.shared.doorSteps + rest) state value

variable {site} {layout new : Layout} {cost position target : Nat} {state : State} {value : UInt32}

theorem Loaded.shrink (loaded : site.Loaded new) (grows : Grows site.toSetting cost layout new) :
    site.Loaded layout := by
  obtain ⟨⟨front, hotEq, size, -⟩, ⟨back, coldEq, coldSize, -⟩, -, -⟩ := grows
  obtain ⟨hot, cold, short⟩ := loaded
  rw [hotEq, Memory.hasCode_append, ← address_add] at hot
  rw [coldEq, Memory.hasCode_append, List.length_append] at cold
  exact ⟨by have := hot.2; grind, by have := cold.1; grind, by omega⟩

theorem _root_.Surety.Jit.Layout.Has.grow {setting : Setting machine}
    (has : layout.Has machine position) (grows : Grows setting cost layout new) :
    new.Has machine position :=
  ⟨has.1, Nat.le_trans has.2 grows.size_le.1⟩

theorem Leads.grow (leads : site.Leads layout position state value)
    (grows : Grows site.toSetting cost layout new) : site.Leads new position state value :=
  have := grows.size_le
  Yields.mono leads

theorem Sound.grow (sound : site.Sound layout) (grows : Grows site.toSetting cost layout new)
    (entry : new.entry = new.size ∨ new.entry = layout.entry)
    (relays : new.relays = layout.relays := by rfl)
    (returns : new.returns = layout.returns := by rfl)
    (shared : new.shared = layout.shared := by rfl) (toll : new.toll = layout.toll := by rfl)
    (forks : new.forks = layout.forks := by rfl) : site.Sound new := by
  have ⟨⟨_, _, size, front⟩, ⟨_, _, coldSize, back⟩, _, _⟩ := grows
  have aligned := size ▸ Nat.dvd_add sound.size front
  refine ⟨aligned, coldSize ▸ Nat.dvd_add sound.coldSize back, by have := sound.exit; omega, ?_,
    relays ▸ fun _ h => (sound.relays _ h).imp_left (·.grow grows),
    returns ▸ fun _ h => (sound.returns _ h).imp (·.grow grows) fun leads _ => (leads _).grow grows,
    forks ▸ fun _ h => (sound.forks _ h).imp_left (·.grow grows),
    by have := sound.toll; omega, shared ▸ sound.start.imp_right (by omega), shared ▸ sound.asks,
    shared ▸ fun _ h => (sound.door _ h).imp_left (·.grow grows)⟩
  rcases entry with same | same <;> rw [same]
  · exact ⟨aligned, Nat.le_refl _⟩
  · exact sound.entry.grow grows

theorem Sound.enter (sound : site.Sound layout) (has : layout.Has machine position) :
    site.Sound { layout with entry := position } :=
  { sound with entry := has }

theorem Sound.pay {steps} (sound : site.Sound layout)
    (afforded : layout.toll + steps ≤ layout.coldSize) : site.Sound (layout.pay steps) :=
  { sound with
    toll := afforded
    returns := fun _ member => (sound.returns _ member).imp_right fun leads _ =>
      (leads _).grow (.pay _ _ _) }

theorem Sound.has_exit (sound : site.Sound layout) (planned : site.Planned) :
    layout.Has machine site.plan.exit :=
  ⟨planned.aligned, sound.exit⟩

theorem Planned.leads (planned : site.Planned) : site.Leads layout site.plan.exit state state.a :=
  (planned.exit state).mono

theorem mem_of_mem_latest {α} {item : α} {isNear count items}
    (member : item ∈ latest isNear count items) : item ∈ items := by
  fun_induction latest <;> grind

theorem Loaded.front {bytes rest} (loaded : site.Loaded layout) (sound : site.Sound layout)
    (starts : site.hot layout = bytes ++ rest) : site.Placed (-layout.size) bytes :=
  ⟨(Memory.hasCode_append.mp (starts ▸ loaded.hot)).1,
    Int.dvd_neg.mpr (Int.natCast_dvd_natCast.mpr sound.size)⟩

theorem push_sound {bytes} (sound : site.Sound layout) (fits : Fits machine bytes cost)
    (loaded : site.Loaded (layout.push bytes)) :
    site.Sound (layout.push bytes) ∧ site.Placed (-(layout.size + bytes.length : Nat)) bytes :=
  have sound := sound.grow (.push _ layout fits) (.inl rfl)
  ⟨sound, loaded.front sound (site.hot_push ..)⟩

/-- A jump put in front goes `distance` bytes past the old front, or falls into it. -/
theorem pushJump_sound {guard distance} (sound : site.Sound layout)
    (loaded : site.Loaded new)
    (eq : new = layout.push (site.plan.backend.jump guard (.ahead distance)))
    (aligned : machine.codeAlignment ∣ distance)
    (inside : distance ≤ layout.size + layout.coldSize) :
    site.Sound new ∧ ∀ state value taken rest, guard.taken state = some taken →
      site.Yields (if taken then distance - layout.size else -layout.size) rest state value →
      site.Yields (-new.size) (site.plan.backend.jumpSteps (new.size - layout.size) + rest) state
        value ∧ site.plan.backend.jumpSteps (new.size - layout.size) + layout.size ≤ new.size := by
  subst eq
  obtain ⟨sound, placed⟩ := push_sound sound (site.sizes.jump ..) loaded
  have short := loaded.short
  have := site.sizes.jumpSteps guard (.ahead distance)
  refine ⟨sound, fun state value taken rest decided yields => ?_⟩
  simp only [Layout.push, Nat.add_sub_cancel_left] at short ⊢
  refine ⟨Yields.jumpIn placed rfl decided (by simp only [Distance.bytes]; omega) aligned ?_,
    by omega⟩
  cases taken <;> exact yields.mono (by simp; omega)

/-- What a jump to `target` in front of `layout` achieves. -/
def Jumps (site : Site machine) (guard : Guard) (target : Nat) (layout new : Layout) : Prop :=
  ∀ state value taken more, guard.taken state = some taken →
    (let next := if taken then target else layout.size
    site.Yields (-next) (next + more) state value) →
    site.Yields (-new.size) (new.size + more) state value

theorem directJump_sound {guard} (sound : site.Sound layout) (has : layout.Has machine target)
    (loaded : site.Loaded (layout.directJump site.plan guard target)) :
    site.Sound (layout.directJump site.plan guard target) ∧
      site.Jumps guard target layout (layout.directJump site.plan guard target) := by
  have := has.2
  refine (pushJump_sound sound loaded rfl (Nat.dvd_sub sound.size has.1) (by omega)).imp_right ?_
  intro jumps state value taken more decided yields
  have ⟨yields, _⟩ := jumps state value taken (layout.size + more) decided <| by
    cases taken <;> exact Yields.mono yields (by simp <;> omega) (by simp <;> omega)
  exact yields.mono rfl

theorem jump_sound {guard} (sound : site.Sound layout) (has : layout.Has machine target)
    (loaded : site.Loaded new) (eq : new = layout.jump site.plan guard target) :
    site.Sound new ∧ site.Jumps guard target layout new ∧ new.entry = new.size ∧
      new.toll = layout.toll := by
  simp only [Layout.jump] at eq
  split at eq
  · subst eq
    exact (directJump_sound sound has loaded).imp_right (⟨·, rfl, rfl⟩)
  split at eq <;> subst eq
  next relay found =>
    obtain ⟨rfl, covers, -⟩ := of_decide_eq_true (List.find?_some found :)
    obtain ⟨has, relays⟩ := sound.relays _ (List.mem_of_find?_eq_some found)
    obtain ⟨sound, jumps⟩ := directJump_sound sound has loaded
    refine ⟨sound, fun state value taken more decided yields => jumps _ _ _ _ decided ?_, rfl, rfl⟩
    cases taken
    · exact yields
    · refine relays _ _ _ ?_ yields
      rcases covers with same | always
      · exact same ▸ decided
      · exact always ▸ rfl
  next =>
    obtain ⟨sound, jumps⟩ := directJump_sound (guard := guard) sound has { loaded with }
    refine ⟨{ sound with relays := fun relay member => ?_ }, jumps, rfl, rfl⟩
    rcases List.mem_cons.mp member with rfl | member
    · exact ⟨sound.entry, fun _ _ _ decided yields => jumps _ _ _ _ decided yields⟩
    · exact sound.relays _ (mem_of_mem_latest member)

theorem land_sound (sound : site.Sound layout) (loaded : site.Loaded new)
    (eq : new = layout.land site.plan) :
    site.Sound new ∧ ∀ state value, site.Leads layout layout.entry state value →
      site.Leads new new.size state value := by
  unfold Layout.land at eq
  split at eq
  next landed => subst eq; exact ⟨sound, fun _ _ leads => landed ▸ leads⟩
  next =>
    obtain ⟨sound, jumps, -, toll⟩ := jump_sound sound sound.entry loaded eq
    exact ⟨sound, fun _ _ leads => Yields.mono (jumps _ _ true _ rfl leads) rfl⟩

theorem op_sound {op} (sound : site.Sound layout) (loaded : site.Loaded new)
    (eq : new = layout.op site.plan op) :
    site.Sound new ∧ ∀ state after value, op.run site.env.world state = some after →
      site.Leads layout layout.entry after value → site.Leads new new.entry state value := by
  subst eq
  obtain ⟨sound, lands⟩ := land_sound sound (loaded.shrink (.push _ _ (site.sizes.op op))) rfl
  obtain ⟨sound, placed⟩ := push_sound sound (site.sizes.op op) loaded
  refine ⟨sound, fun state after value runs leads => ?_⟩
  exact (Yields.op placed runs (Yields.mono (lands _ _ leads) (le := Nat.le_refl _))).mono rfl
    (by simp only [Layout.op, Layout.push]; omega)

theorem secret_sound {index} (sound : site.Sound layout) (loaded : site.Loaded new)
    (eq : new = (layout.land site.plan).pushHole site.plan index) :
    site.Sound new ∧ ∀ (state : State) value,
      site.Leads layout layout.entry (state.set (site.secrets index) .t) value →
      site.Leads new new.entry state value := by
  subst eq
  obtain ⟨sound, lands⟩ := land_sound sound (loaded.shrink (.secret ..)) rfl
  have sound := sound.grow (.secret _ _ index) (.inl rfl)
  have length := site.length_hole index
  refine ⟨sound, fun state value leads => ?_⟩
  refine (Yields.performsIn (steps := (site.hole index).length)
    (loaded.front sound (site.hot_pushHole ..)) (fun concrete => ?_)
    (Yields.mono (lands _ _ leads) (by simp only [Layout.pushHole]; omega) (Nat.le_refl _))).mono
    rfl (by simp only [Layout.pushHole]; omega)
  simpa [UInt32.xor_assoc, Setting.hole, Performs] using site.contract.secret site.env
    (site.secrets index ^^^ key site.seed index) (key site.seed index) state concrete

theorem fork_sound {guard} (sound : site.Sound layout) (has : layout.Has machine target)
    (loaded : site.Loaded new) (eq : new = layout.fork site.plan guard target) :
    site.Sound new ∧ ∀ state value taken, guard.taken state = some taken →
      site.Leads layout (if taken then target else layout.entry) state value →
      site.Leads new new.entry state value := by
  simp only [Layout.fork] at eq
  split at eq <;> subst eq
  next fork found =>
    obtain ⟨rfl, other, rfl⟩ := of_decide_eq_true (List.find?_some found :)
    obtain ⟨has, chooses⟩ := sound.forks _ (List.mem_of_find?_eq_some found)
    exact ⟨sound.enter has, fun _ _ _ decided leads => chooses _ _ _ _ decided (other ▸ leads)⟩
  next =>
    have loaded : site.Loaded ((layout.jump site.plan .always layout.entry).jump site.plan guard
      target) := { loaded with }
    obtain ⟨sound, goes, -, same⟩ := jump_sound sound sound.entry (loaded.shrink (.jump ..)) rfl
    obtain ⟨sound, jumps, entry, toll⟩ := jump_sound sound (has.grow (.jump ..)) loaded rfl
    have chooses state value taken more (decided : guard.taken state = some taken)
        (yields : let next := if taken then target else layout.entry
          site.Yields (-next) (next + more) state value) :=
      jumps state value taken more decided <| by
        cases taken
        · exact goes _ _ true _ rfl yields
        · exact yields
    refine ⟨{ sound with forks := fun fork member => ?_ }, fun _ _ _ decided leads => ?_⟩
    · rcases List.mem_cons.mp member with rfl | member
      · exact ⟨⟨sound.size, Nat.le_refl _⟩, chooses⟩
      · exact sound.forks _ (mem_of_mem_latest member)
    · simpa only [Leads, entry, toll, same] using chooses _ _ _ _ decided leads

theorem branch_sound {condition outcome} (sound : site.Sound layout)
    (has : layout.Has machine target) (loaded : site.Loaded new)
    (eq : new = layout.branch site.plan condition outcome target) :
    site.Sound new ∧ ∀ (state : State) value actual, state.flags condition = some actual →
      site.Leads layout (if actual = outcome then target else layout.entry) state value →
      site.Leads new new.entry state value := by
  unfold Layout.branch at eq
  split at eq
  next same => subst eq; exact ⟨sound, fun _ _ _ _ leads => by simpa [same] using leads⟩
  split at eq
  next here =>
    obtain ⟨sound, jumps, entry, toll⟩ := jump_sound sound sound.entry loaded eq
    refine ⟨sound, fun state value actual flag leads => ?_⟩
    rw [Leads, entry, toll]
    refine jumps _ _ (actual == !outcome) _ (by simp [Guard.taken, flag]) ?_
    cases actual <;> cases outcome <;> exact here ▸ leads
  split at eq
  next =>
    refine (fork_sound sound has loaded eq).imp_right fun chooses state value actual flag leads =>
      chooses _ _ (actual == outcome) (by simp [Guard.taken, flag]) ?_
    simpa only [beq_iff_eq] using leads
  next =>
    have grows := Grows.land site.toSetting layout
    obtain ⟨sound, lands⟩ := land_sound sound (loaded.shrink (eq ▸ Grows.jump _ _ _ _)) rfl
    obtain ⟨sound, jumps, entry, toll⟩ := jump_sound sound (has.grow grows) loaded eq
    refine ⟨sound, fun state value actual flag leads => ?_⟩
    rw [Leads, entry, toll]
    refine jumps _ _ (actual == outcome) _ (by simp [Guard.taken, flag]) ?_
    cases actual <;> cases outcome <;> first | exact leads.grow grows | exact lands _ _ leads

theorem leave_sound (planned : site.Planned) (sound : site.Sound layout) (loaded : site.Loaded new)
    (eq : new = layout.leave site.plan) :
    site.Sound new ∧ ∀ state, site.Leads new new.entry state state.a := by
  unfold Layout.leave at eq
  split at eq <;> subst eq
  next bytes copy =>
    have copy : site.plan.inlineExit = some bytes := by grind
    obtain ⟨sound, placed⟩ := push_sound sound (site.inlineExit _ copy) loaded
    exact ⟨sound, fun state => (planned.inlineExit _ _ state copy placed).mono rfl
      (by simp only [Layout.push]; omega)⟩
  next => exact ⟨sound.enter (sound.has_exit planned), fun _ => planned.leads⟩

theorem ret_sound (planned : site.Planned) (sound : site.Sound layout) (loaded : site.Loaded new)
    (eq : new = layout.ret site.plan value) :
    site.Sound new ∧ ∀ state, site.Leads new new.entry state value := by
  simp only [Layout.ret] at eq
  split at eq <;> subst eq
  next other position found =>
    obtain ⟨rfl, -⟩ : other = value ∧ _ := by simpa using List.find?_some found
    obtain ⟨has, leads⟩ := sound.returns _ (List.mem_of_find?_eq_some found)
    exact ⟨sound.enter has, leads⟩
  next =>
    have loaded :
        site.Loaded ((layout.leave site.plan).op site.plan (.move .a (.constant value))) :=
      { loaded with }
    obtain ⟨sound, leaves⟩ := leave_sound planned sound (loaded.shrink (.op ..)) rfl
    obtain ⟨sound, moves⟩ := op_sound sound loaded rfl
    have leads (state : State) := moves state (state.set value .a) value rfl (leaves _)
    refine ⟨{ sound with returns := fun known member => ?_ }, leads⟩
    rcases List.mem_cons.mp member with rfl | member
    · exact ⟨sound.entry, leads⟩
    · exact sound.returns _ (mem_of_mem_latest member)

end Surety.Jit.Site
