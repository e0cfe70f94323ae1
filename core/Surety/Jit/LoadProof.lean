module

public import Surety.Jit.JumpsProof

/-! Packet loads and ancillaries, with their slow paths, are laid out correctly. -/

@[expose] public section

namespace Surety.Jit.Site

open Native (Request)

variable {machine : Machine} {site : Site machine} {layout new : Layout}

theorem pushCold_sound {bytes cost} (sound : site.Sound layout) (fits : Fits machine bytes cost)
    (loaded : site.Loaded (layout.pushCold bytes)) :
    site.Sound (layout.pushCold bytes) ∧ site.Placed layout.coldSize bytes := by
  refine ⟨sound.grow (.pushCold _ _ fits) (.inr rfl), ?_,
    Int.natCast_dvd_natCast.mpr sound.coldSize⟩
  have cold := loaded.cold
  have split : (layout.pushCold bytes).coldBytes = layout.coldBytes ++ bytes := by
    simp [Layout.pushCold, Layout.coldBytes]
  rw [split, Memory.hasCode_append, ← address_add, List.length_append] at cold
  have := cold.2
  simp only [Layout.pushCold] at this
  grind

/-- A call at the end of the layout gets the callback's answer. -/
theorem Yields.call {request bytes packet offset rest value} {state : State}
    (planned : site.Planned) (sound : site.Sound layout)
    (placed : site.Placed layout.coldSize bytes)
    (eq : bytes = site.plan.backend.call (.of request) (layout.coldSize + site.plan.callback))
    (has : site.env.world.packet = some packet) (made : site.env.world.serves request offset)
    (t : state.t = some offset)
    (sized : ∀ size, request = .bytes size → state.a.toNat % 8 = size.bytes)
    (short : layout.coldSize + site.plan.callback < maxDistance)
    (yields : site.Yields (layout.coldSize + bytes.length) rest
      (state.answered packet request offset) value) :
    site.Yields layout.coldSize (site.plan.backend.callSteps + rest) state value := by
  obtain ⟨serves, aligned, _⟩ := planned.callback _ has
  subst eq
  intro concrete represents pc
  obtain ⟨there, back, _, calls⟩ := site.contract.call _ _ _ _ _ _ concrete has t sized short
    (Nat.dvd_add sound.coldSize aligned) represents (placed.next represents.memory.intact pc)
  refine calls.ends (rest := 2 + (back + rest)) (fun called ⟨arrived, requests, returns⟩ => ?_)
    (by omega)
  refine serves _ _ _ _ _ _ ?_ requests made fun returned answers => (returns _ answers).ends
    (fun next ⟨represents, moved⟩ => yields next represents (pc.add moved))
    (Nat.le_refl _)
  rw [arrived, pc, Machine.wrap, WordSize.wrap_sub, ← address_sub]
  exact congrArg (machine.wrap <| site.address ·) (by omega)

/-- The slow path goes on from the entry with the callback's answer, or returns it. -/
theorem slowPath_sound (planned : site.Planned) (sound : site.Sound layout)
    (loaded : site.Loaded new) (eq : new = layout.slowPath site.plan) :
    site.Sound new ∧ ∀ (state : State) value packet offset answer more,
      site.env.world.packet = some packet → site.env.world.serves .ancillary offset →
      state.t = some offset →
      answer = Request.ancillary.answer packet state.draws offset state.x state.a →
      (if answer ≥ 0x8000000000000000 then value = answer.toUInt32
        else site.Yields (-layout.entry) (layout.entry + more)
          ((state.asked .ancillary offset).clobber.set answer.toUInt32 .a) value) →
      site.Yields layout.coldSize (new.coldSize - layout.coldSize + layout.size + more) state
        value := by
  subst eq
  have loaded₂ := loaded.shrink (.pushCold _ _ (Grows.fits_leave ..))
  have loaded₁ := loaded₂.shrink (.pushCold _ _ (site.sizes.jump ..))
  obtain ⟨sound₁, call⟩ := pushCold_sound sound (site.sizes.call ..) loaded₁
  obtain ⟨sound₂, back⟩ := pushCold_sound sound₁ (site.sizes.jump ..) loaded₂
  obtain ⟨sound₃, leave⟩ := pushCold_sound sound₂ (Grows.fits_leave ..) loaded
  refine ⟨sound₃, fun state value packet offset answer more has made t answers continues => ?_⟩
  obtain ⟨-, -, _⟩ := planned.callback _ has
  have short := loaded.short
  have backAligned := Nat.dvd_add sound₁.coldSize sound.entry.1
  have leaveAligned := Nat.dvd_add sound₂.coldSize planned.aligned
  have := sound.exit
  have := sound.entry.2
  clear loaded loaded₁ loaded₂ sound₁ sound₂ sound₃
  simp only [Layout.slowPath, Layout.pushCold] at short back leave backAligned leaveAligned ⊢
  generalize h₁ : site.plan.backend.call .ancillary _ = calling at *
  generalize h₂ : site.plan.backend.jump (.when .failed false) _ = resuming at *
  generalize h₃ : site.plan.inlineExit.getD _ = leaving at *
  have : _ ≤ calling.length := h₁ ▸ site.sizes.callSteps ..
  refine (Yields.call (request := .ancillary) (rest := resuming.length +
    (leaving.length + layout.size + more)) planned sound call h₁.symm has made t nofun (by omega)
    ?_).mono rfl
  refine Yields.jump (taken := !decide (answer ≥ 0x8000000000000000)) back h₂.symm
    (by simp [Guard.taken, State.answered, State.decide, answers])
    (by simp only [Distance.bytes]; omega) backAligned ?_
  split at continues
  next failed =>
    have result : (state.answered packet .ancillary offset).a = value := by
      rw [continues, answers]; rfl
    simp only [failed, decide_true, Bool.not_true, ← result]
    cases copy : site.plan.inlineExit <;> rw [copy] at h₃
    · exact (Yields.jump (taken := true) leave h₃.symm rfl (by simp only [Distance.bytes]; omega)
        leaveAligned ((planned.exit _).mono (by simp only; omega) (Nat.le_refl _))).mono
    · exact (planned.inlineExit _ _ _ (h₃ ▸ copy : _ = some leaving) leave).mono
  next succeeded =>
    simp only [succeeded, decide_false, Bool.not_false]
    subst answers
    exact Yields.clobber (Yields.mono continues)

theorem answer_of_some (value : UInt32) : ¬value.toUInt64 ≥ 0x8000000000000000 := by
  have := value.toNat_lt
  simp [UInt64.le_iff_toNat_le]
  omega

theorem jumpCold_sound {guard} {target : Nat} (sound : site.Sound layout) (loaded : site.Loaded new)
    (eq : new = layout.jumpCold site.plan guard target)
    (aligned : machine.codeAlignment ∣ target) (inside : target ≤ layout.coldSize) :
    site.Sound new ∧ ∀ state value taken rest, guard.taken state = some taken →
      site.Yields (if taken then target else -layout.size) rest state value →
      site.Yields (-new.size) (site.plan.backend.jumpSteps (new.size - layout.size) + rest) state
        value ∧ site.plan.backend.jumpSteps (new.size - layout.size) + layout.size ≤ new.size :=
  (pushJump_sound sound loaded eq (Nat.dvd_add sound.size aligned) (by omega)).imp_right
    fun jumps _ _ _ _ decided yields =>
      jumps _ _ _ _ decided (yields.mono (by split <;> omega) (Nat.le_refl _))

theorem ancillary_sound (planned : site.Planned) (sound : site.Sound layout)
    (loaded : site.Loaded new) (eq : new = layout.ancillary site.plan) :
    site.Sound new ∧ ∀ (state : State) value packet offset,
      site.env.world.packet = some packet → site.env.world.serves .ancillary offset →
      state.t = some offset →
      (match packet.ancillary state.draws offset state.a state.x with
        | some a =>
          site.Leads layout layout.entry ((state.asked .ancillary offset).clobber.set a .a) value
        | none => value = state.a) →
      site.Leads new new.entry state value := by
  subst eq
  have loaded₁ := loaded.shrink (.jumpCold ..)
  obtain ⟨sound₁, slow⟩ := slowPath_sound planned sound (loaded₁.shrink (.pay ..)) rfl
  have ⟨_, longer, _⟩ := (Grows.slowPath site.toSetting layout).size_le
  have := sound.toll
  have toll : (layout.slowPath site.plan).toll = layout.toll := rfl
  obtain ⟨sound₂, jumps⟩ := jumpCold_sound
    (sound₁.pay (steps := (layout.slowPath site.plan).coldSize - layout.coldSize) (by omega)) loaded
    rfl sound.coldSize longer
  refine ⟨sound₂, fun state value packet offset has made t continues => ?_⟩
  refine (jumps _ _ true _ rfl (slow state value _ _ _ layout.toll has made t rfl ?_)).elim
    fun yields steps => yields.mono rfl (by
      simp only [Layout.ancillary, Layout.jumpCold, Layout.jumpAhead, Layout.push, Layout.pay]
        at steps ⊢
      omega)
  split at continues
  next found => simpa only [Request.answer, found, Option.map_some, Option.getD_some,
    answer_of_some, if_false, UInt32.toUInt32_toUInt64, Leads] using continues
  next missing =>
    have := state.a.toNat_lt
    simp only [Request.answer, missing, Option.map_none, Option.getD_none]
    rw [if_pos (by simp [UInt64.le_iff_toNat_le]; omega)]
    simp [continues]

theorem openCall_sound (planned : site.Planned) (sound : site.Sound layout)
    (loaded : site.Loaded new) (eq : new = layout.openCall site.plan) :
    site.Sound new ∧ new.shared.steps + layout.coldSize ≤ new.coldSize := by
  subst eq
  have loaded₂ : site.Loaded ((layout.pushCold _).pushCold _) := { loaded with }
  obtain ⟨sound₁, call⟩ := pushCold_sound sound (site.sizes.call ..)
    (loaded₂.shrink (.pushCold _ _ (site.sizes.jump ..)))
  obtain ⟨sound₂, leave⟩ := pushCold_sound sound₁ (site.sizes.jump ..) loaded₂
  have short := loaded.short
  have aligned := Nat.dvd_add sound₁.coldSize planned.aligned
  have := sound.exit
  have callSteps := site.sizes.callSteps .bytes (layout.coldSize + site.plan.callback)
  have jumpSteps := site.sizes.jumpSteps (.when .failed true) (.behind
    ((layout.pushCold (site.plan.backend.call .bytes
      (layout.coldSize + site.plan.callback))).coldSize + site.plan.exit))
  refine ⟨{ sound₂ with start := ⟨sound.coldSize, ?_⟩, asks := ?_, door := nofun }, ?_⟩ <;>
    clear loaded loaded₂ sound₁ sound₂ <;>
    simp only [Layout.openCall, Layout.pushCold] at short leave aligned jumpSteps ⊢ <;> try omega
  intro state value packet size offset rest has made t sized _ enough missing found
  obtain ⟨-, -, _⟩ := planned.callback _ has
  rw [Nat.add_assoc _ _ rest]
  refine Yields.call (request := .bytes size) planned sound call rfl has made t
    (by rintro _ ⟨⟩; exact sized) (by omega) ?_
  cases loads : packet.load size offset with
  | none =>
    refine Yields.jumpIn (taken := true) leave rfl
      (by simp [Guard.taken, State.answered, State.decide, Request.answer, loads])
      (by simp only [Distance.bytes]; omega) aligned ?_
    have : value = (state.answered packet (.bytes size) offset).a := by
      simp only [State.answered, Request.answer, loads, missing loads]; rfl
    exact this ▸ (planned.exit _).mono (by simp only; omega)
  | some a =>
    have answer :
        Request.answer packet state.draws offset state.x state.a (.bytes size) = a.toUInt64 := by
      simp only [Request.answer, loads, Option.map_some, Option.getD_some]
    simp only [State.answered, answer, answer_of_some, UInt32.toUInt32_toUInt64, decide_false]
    exact Yields.jumpIn (taken := false) leave rfl rfl (by simp only [Distance.bytes]; omega)
      aligned (Yields.forget ((found a loads).mono (by simp only; omega) (Nat.le_refl _)))

theorem makeRoom_sound {size offset} (planned : site.Planned) (sound : site.Sound layout)
    (loaded : site.Loaded new) (eq : new = layout.makeRoom site.plan size offset) :
    site.Sound new ∧ new.entry = layout.entry ∧ new.shared.loads < 16 ∧
      new.shared.stop = new.coldSize ∧ new.toll + new.shared.steps + new.shared.doorSteps ≤
        new.coldSize + new.spareSteps site.plan size offset := by
  unfold Layout.makeRoom at eq
  split at eq
  next room => subst eq; exact ⟨sound, rfl, room.1, room.2.1, room.2.2⟩
  next =>
    have := sound.toll
    have : new.toll = layout.toll := eq ▸ rfl
    obtain ⟨sound, paid⟩ := openCall_sound planned sound loaded eq
    have : new.shared.doorSteps = 0 := eq ▸ rfl
    exact ⟨sound, eq ▸ rfl, eq ▸ Nat.zero_lt_succ _, eq ▸ rfl, by omega⟩

theorem toNat_ticket {call : SharedCall} (size : Bpf.Size) (room : call.loads < 16) :
    (call.ticket size).toNat = 8 * call.loads + size.bytes ∧ size.bytes < 8 := by
  have : size.bytes < 8 := by cases size <;> decide
  simp only [SharedCall.ticket, UInt32.toNat_ofNat']
  omega

/-- With the next ticket, the shared call goes on from the entry with the bytes. -/
theorem resume_sound {size} (sound : site.Sound layout) (loaded : site.Loaded new)
    (eq : new = layout.resume site.plan size) (room : layout.shared.loads < 16)
    (last : layout.shared.stop = layout.coldSize) :
    site.Sound new ∧ ∀ (state : State) value packet offset more,
      site.env.world.packet = some packet → site.env.world.serves (.bytes size) offset →
      state.t = some offset → state.a.toNat % 0x80 = (layout.shared.ticket size).toNat →
      (packet.load size offset = none → value = 0) →
      (∀ a, packet.load size offset = some a →
        site.Yields (-layout.entry) (layout.entry + more) (state.clobber.set a .a) value) →
      site.Yields layout.shared.start (new.shared.steps + (layout.size + more)) state value := by
  subst eq
  have loaded₂ : site.Loaded ((layout.pushCold _).pushCold _) := { loaded with }
  obtain ⟨sound₁, test⟩ := pushCold_sound sound (site.sizes.recognise _)
    (loaded₂.shrink (.pushCold _ _ (site.sizes.jump ..)))
  obtain ⟨sound₂, back⟩ := pushCold_sound sound₁ (site.sizes.jump ..) loaded₂
  have short := loaded.short
  have aligned := Nat.dvd_add sound₁.coldSize sound.entry.1
  have := sound.exit
  have := sound.entry.2
  have ⟨number, _⟩ := toNat_ticket size room
  have asks := last ▸ sound.asks
  have tests (state : State) (held rest value) (t : state.t = some held)
      (yields : site.Yields (if held = layout.shared.ticket size then -layout.entry
        else (layout.resume site.plan size).coldSize) rest (state.decide .eq
          (held == layout.shared.ticket size)) value) :
      site.Yields layout.coldSize (1 + (site.plan.backend.jumpSteps (layout.wayBack site.plan
        (site.plan.backend.recognise (layout.shared.ticket size))).length + rest)) state value := by
    simp only [Layout.resume, Layout.pushCold, Layout.wayBack] at short yields
    refine Yields.performsIn test (fun _ => site.contract.recognise _ _ _ _ _ t (by omega)) ?_
    refine Yields.jumpIn (taken := held == layout.shared.ticket size) back rfl
      (by simp [Guard.taken, State.decide]) (by simp only [Distance.bytes]; omega) aligned ?_
    refine yields.mono ?_ (Nat.le_refl _)
    simp only [← beq_iff_eq (a := held), Layout.wayBack]
    cases held == layout.shared.ticket size <;> simp <;> omega
  have low (a : UInt32) : a % 0x80 = layout.shared.ticket size ↔
      a.toNat % 0x80 = (layout.shared.ticket size).toNat := by
    rw [← UInt32.toNat_inj, UInt32.toNat_mod]; rfl
  refine ⟨{ sound₂ with asks := ?_ }, ?_⟩
  · intro state value packet _ offset rest has made t sized
      (later : layout.shared.loads + 1 ≤ _) _ missing found
    refine (asks state value _ _ _ _ has made t sized (by omega) ?_ missing fun a loads =>
      tests _ _ rest _ rfl ?_).mono rfl (by simp only [Layout.resume]; omega)
    · omega
    rw [if_neg (by rw [low]; omega)]
    exact Yields.forget (found a loads)
  · intro state value packet offset more has made t marked missing found
    refine (asks state value _ size _ _ has made t (by omega) (by omega) ?_ missing
      fun a loads => tests _ _ (layout.size + more) _ rfl ?_).mono rfl
      (by simp only [Layout.resume]; omega)
    · omega
    rw [if_pos ((low _).mpr marked)]
    exact Yields.clobber ((found a loads).mono rfl)

/-- The jump leads to the shared call if the bytes are outside the linear part. -/
theorem detour_sound (sound : site.Sound layout) (loaded : site.Loaded new)
    (eq : new = layout.detour site.plan) :
    site.Sound new ∧ ∀ (state : State) value inside rest, state.flags .ge = some inside →
      site.Yields (if inside then -layout.size else layout.shared.start) rest state value →
      site.Yields (-new.size)
        (new.size - layout.size + (if inside then 0 else layout.shared.doorSteps) + rest) state
        value := by
  have decided {state : State} {inside} (flag : state.flags .ge = some inside) :
      (Guard.when .ge false).taken state = some !inside := by simp [Guard.taken, flag]
  simp only [Layout.detour] at eq
  split at eq
  next door found =>
    obtain ⟨⟨aligned, _⟩, opens⟩ := sound.door door (Option.filter_eq_some_iff.mp found).1
    refine (pushJump_sound sound loaded eq (Nat.dvd_sub sound.size aligned) (by omega)).imp_right
      fun jumps state value inside rest flag yields => ?_
    cases inside
    · exact (jumps _ _ _ _ (decided flag) ((opens _ _ _ flag yields).mono (by simp; omega)
        (Nat.le_refl _))).elim fun yields _ => yields.mono rfl (by simp; omega)
    · exact (jumps _ _ _ _ (decided flag) yields).elim fun yields _ => yields.mono rfl
  next =>
    generalize h : layout.jumpCold site.plan (.when .ge false) layout.shared.start = direct at eq
    have same : new.size = direct.size ∧ site.Loaded direct := by
      split at eq <;> subst eq <;> exact ⟨rfl, { loaded with }⟩
    obtain ⟨sound₁, jumps⟩ := jumpCold_sound sound same.2 h.symm sound.start.1 sound.start.2
    refine ⟨?_, fun state value inside rest flag yields => ?_⟩
    · split at eq <;> subst eq h
      · exact sound₁
      refine { sound₁ with door := ?_ }
      rintro _ ⟨⟩
      exact ⟨sound₁.entry, fun _ _ _ flag yields => (jumps _ _ true _ (decided flag) yields).1⟩
    · have := same.1
      cases inside <;>
        exact (jumps _ _ _ _ (decided flag) yields).elim fun yields _ => yields.mono

/-- What putting an operation in front does to the counters. -/
theorem measure_op (plan : Plan) (layout : Layout) (op : Op) :
    (layout.op plan op).shared = layout.shared ∧
      layout.size + (plan.backend.op op).length ≤ (layout.op plan op).size := by
  simp only [Layout.op, Layout.land, Layout.jump, Layout.directJump, Layout.jumpAhead]
  repeat' split
  all_goals exact ⟨rfl, by simp only [Layout.push]; omega⟩

/-- Within the linear part, a load is a plain read that succeeds. -/
theorem load_linear {packet size} {offset : UInt32} (has : site.env.world.packet = some packet)
    (inside : offset.toNat + size.bytes ≤ site.env.world.linear) :
    ∃ value, Bpf.readBigEndian packet.bytes size offset.toNat = some value ∧
      packet.load size offset = some value := by
  obtain ⟨_, _⟩ := (site.env.packet _ has).bounded
  have : 0 < size.bytes := by cases size <;> decide
  rw [Bpf.Packet.load, if_pos (by simp [UInt32.lt_iff_toNat_lt]; omega), Bpf.readBigEndian,
    if_pos (by omega)]
  exact ⟨_, rfl, rfl⟩

theorem load_sound {size offset} (planned : site.Planned) (sound : site.Sound layout)
    (loaded : site.Loaded new) (eq : new = layout.load site.plan size offset) :
    site.Sound new ∧ ∀ (state : State) value packet at',
      site.env.world.packet = some packet → state.offset offset = some at' →
      site.env.world.serves (.bytes size) at' →
      (match packet.load size at' with
        | some a => site.Leads layout layout.entry (state.clobber.set a .a) value
        | none => value = 0) →
      site.Leads new new.entry state value := by
  simp only [Layout.load] at eq
  generalize h₁ : layout.makeRoom site.plan size offset = ready at eq
  generalize h₂ : ready.resume site.plan size = slow at eq
  generalize due : slow.shared.steps + slow.shared.doorSteps -
    ready.spareSteps site.plan size offset = toll at eq
  generalize h₃ : (slow.pay toll).op site.plan (.loadLinear size offset) = fast at eq
  generalize h₄ : fast.detour site.plan = guarded at eq
  subst eq
  have grows₁ := h₁ ▸ Grows.makeRoom site.toSetting layout size offset
  have grows₂ := h₂ ▸ Grows.resume site.toSetting ready size
  have grows₃ := h₃ ▸ Grows.op site.toSetting (slow.pay toll) (.loadLinear size offset)
  have grows₄ := h₄ ▸ Grows.detour site.toSetting fast
  have := grows₁.size_le; have := grows₂.size_le; have := grows₃.size_le; have := grows₄.size_le
  have loaded₄ := loaded.shrink (.push _ guarded (site.sizes.probe ..))
  have loaded₃ := loaded₄.shrink grows₄
  have pays := Grows.pay site.toSetting slow toll
  have := pays.size_le
  have : (slow.pay toll).toll = slow.toll + toll := rfl
  have loaded₂ := (loaded₃.shrink grows₃).shrink pays
  obtain ⟨sound₁, sameEntry, room, last, paid⟩ :=
    makeRoom_sound planned sound (loaded₂.shrink grows₂) h₁.symm
  obtain ⟨sound₂, asks⟩ := resume_sound sound₁ loaded₂ h₂.symm room last
  have door : slow.shared.doorSteps = ready.shared.doorSteps := h₂ ▸ rfl
  have afforded : slow.toll + toll ≤ slow.coldSize := by
    have := sound₁.toll
    have := site.sizes.recogniseSteps (ready.shared.ticket size)
    have := site.sizes.jumpSteps (.when .eq true) (.behind
      (ready.coldSize + (site.plan.backend.recognise (ready.shared.ticket size)).length +
        ready.entry))
    subst h₂
    simp only [Layout.resume, Layout.pushCold, Layout.wayBack] at due ⊢
    omega
  obtain ⟨sound₃, reads⟩ := op_sound (sound₂.pay afforded) loaded₃ h₃.symm
  obtain ⟨sound₄, jumps⟩ := detour_sound sound₃ loaded₄ h₄.symm
  obtain ⟨sound₅, placed⟩ := push_sound sound₄ (site.sizes.probe ..) loaded
  obtain ⟨shared, _⟩ := h₃ ▸ measure_op site.plan (slow.pay toll) (.loadLinear size offset)
  have ⟨_, _⟩ := toNat_ticket size room
  have := site.sizes.probeSteps size offset (ready.shared.ticket size)
  refine ⟨sound₅, fun state value packet at' has located made continues => ?_⟩
  have probes (rest) := Yields.probe (rest := rest) (value := value) placed has located (by omega)
  simp only [Leads, Layout.push]
  by_cases inside : at'.toNat + size.bytes ≤ site.env.world.linear
  · obtain ⟨a, plain, loads⟩ := load_linear has inside
    rw [loads] at continues
    have entry : (slow.pay toll).entry = layout.entry := h₂ ▸ sameEntry
    have front : fast.entry = fast.size := h₃ ▸ rfl
    refine (probes (guarded.size + fast.toll) fun marked _ => ?_).mono rfl
    have stays : (state.probed site.env.world size at' marked).offset offset = some at' := by
      cases offset <;> first | rfl | exact located
    have leads := reads (state.probed site.env.world size at' marked) (state.clobber.set a .a) value
      (by simp [Op.run, has, stays, inside, plain]; rfl)
      (entry ▸ ((continues.grow grows₁).grow grows₂).grow pays)
    rw [Leads, front] at leads
    exact (jumps _ _ true _ (by simp [State.probed, State.decide, inside]) leads).mono (by omega)
      (by simp; omega)
  · refine (probes (guarded.size - fast.size + ready.shared.doorSteps +
      (slow.shared.steps + (ready.size + layout.toll))) fun marked ticket => ?_).mono rfl ?_
    · have yields := asks (state.probed site.env.world size at' marked) value _ at' layout.toll
        has made rfl ticket (fun missing => by rwa [missing] at continues)
        (fun a found => by rw [found] at continues; exact sameEntry ▸ continues)
      have same : fast.shared.start = ready.shared.start ∧
          fast.shared.doorSteps = ready.shared.doorSteps := shared ▸ h₂ ▸ ⟨rfl, rfl⟩
      exact (jumps _ _ false _ (by simp [State.probed, State.decide, inside])
        (same.1 ▸ yields)).mono (by omega) (by simp; omega)
    · simp only [Layout.spareSteps] at due
      omega

end Surety.Jit.Site
