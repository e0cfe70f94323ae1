module

public import Surety.Jit.JumpsProof

/-! Packet loads with their slow paths, and then whole blocks, are laid out correctly. -/

@[expose] public section

namespace Surety.Jit.Site

open Native (Request)

variable {machine : Machine} {site : Site machine} {layout new : Layout}

theorem pushCold_sound {bytes} (sound : site.Sound layout) (fits : Fits machine bytes)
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

/-- The slow path goes on from the entry with the callback's answer, or returns it. -/
theorem slowPath_sound {request : Request} (planned : site.Planned) (sound : site.Sound layout)
    (loaded : site.Loaded new) (eq : new = layout.slowPath site.plan request) :
    site.Sound new ∧ ∀ (state : State) value packet offset answer more,
      site.env.world.packet = some packet → state.t = some offset →
      answer = request.answer packet offset state.x state.a →
      (if answer ≥ 0x8000000000000000 then value = answer.toUInt32
        else site.Yields (-layout.entry) (layout.entry + more)
          (state.clobber.set answer.toUInt32 .a) value) →
      site.Yields layout.coldSize (new.coldSize - layout.coldSize + layout.size + more) state
        value := by
  subst eq
  have loaded₂ := loaded.shrink (.pushCold _ _ (Grows.fits_leave ..))
  have loaded₁ := loaded₂.shrink (.pushCold _ _ (site.sizes.jump ..))
  obtain ⟨sound₁, call⟩ := pushCold_sound sound (site.sizes.call ..) loaded₁
  obtain ⟨sound₂, back⟩ := pushCold_sound sound₁ (site.sizes.jump ..) loaded₂
  obtain ⟨sound₃, leave⟩ := pushCold_sound sound₂ (Grows.fits_leave ..) loaded
  refine ⟨sound₃, fun state value packet offset answer more has t answers continues => ?_⟩
  obtain ⟨serves, aligned, _⟩ := planned.callback _ has
  have short := loaded.short
  have backAligned := Nat.dvd_add sound₁.coldSize sound.entry.1
  have leaveAligned := Nat.dvd_add sound₂.coldSize planned.aligned
  have := sound.exit
  have := sound.entry.2
  clear loaded loaded₁ loaded₂ sound₁ sound₂ sound₃
  simp only [Layout.slowPath, Layout.pushCold] at short back leave backAligned leaveAligned ⊢
  generalize h₁ : site.plan.backend.call request _ = calling at *
  generalize h₂ : site.plan.backend.jump (.when .failed false) _ = resuming at *
  generalize h₃ : site.plan.inlineExit.getD _ = leaving at *
  refine (Yields.performs (after := state.answered packet request offset)
    (rest := resuming.length + (leaving.length + layout.size + more)) call
    (fun concrete pc => ?_) ?_).mono rfl
  · refine h₁ ▸ site.contract.call _ _ _ _ _ _ _ has t (by omega)
      (Nat.dvd_add sound.coldSize aligned) ?_
    rw [pc, ← address_sub]
    exact cast (congrArg (fun offset => site.env.Serves packet (site.address offset)) (by omega))
      serves
  refine Yields.jump (taken := !decide (answer ≥ 0x8000000000000000)) back h₂.symm
    (by simp [Guard.taken, State.answered, State.decide, answers])
    (by simp only [Distance.bytes]; omega) backAligned ?_
  split at continues
  next failed =>
    have result : (state.answered packet request offset).a = value := by
      rw [continues, answers]; rfl
    simp only [failed, decide_true, Bool.not_true, ← result]
    cases copy : site.plan.inlineExit <;> rw [copy] at h₃
    · exact (Yields.jump (taken := true) leave h₃.symm rfl (by simp only [Distance.bytes]; omega)
        leaveAligned ((planned.exit _).mono (by simp only; omega) (Nat.le_refl _))).mono
    · exact (planned.inlineExit _ _ _ (h₃ ▸ copy : _ = some leaving) leave).mono
  next succeeded =>
    simp only [succeeded, decide_false, Bool.not_false]
    subst answers
    exact Yields.forget (Yields.mono continues)

theorem answer_of_some (value : UInt32) : ¬value.toUInt64 ≥ 0x8000000000000000 := by
  have := value.toNat_lt
  simp [UInt64.le_iff_toNat_le]
  omega

theorem jumpCold_sound {guard} {target : Nat} (sound : site.Sound layout) (loaded : site.Loaded new)
    (eq : new = layout.jumpCold site.plan guard target)
    (aligned : machine.codeAlignment ∣ target) (inside : target ≤ layout.coldSize) :
    site.Sound new ∧ ∀ state value taken, guard.taken state = some taken →
      site.Yields (if taken then target else -layout.size) (layout.size + layout.coldSize) state
        value →
      site.Leads new new.entry state value := by
  refine (pushJump_sound sound loaded eq (Nat.dvd_add sound.size aligned) (by omega)).imp_right ?_
  intro jumps state value taken decided yields
  subst eq
  exact jumps _ _ _ _ decided (yields.mono (by split <;> omega) (Nat.le_refl _))

theorem ancillary_sound (planned : site.Planned) (sound : site.Sound layout)
    (loaded : site.Loaded new) (eq : new = layout.ancillary site.plan) :
    site.Sound new ∧ ∀ (state : State) value packet offset,
      site.env.world.packet = some packet → state.t = some offset →
      (match packet.ancillary offset state.a state.x with
        | some a => site.Leads layout layout.entry (state.clobber.set a .a) value
        | none => value = state.a) →
      site.Leads new new.entry state value := by
  subst eq
  obtain ⟨sound₁, slow⟩ := slowPath_sound planned sound (loaded.shrink (.jumpCold ..)) rfl
  have longer := (Grows.slowPath site.toSetting layout .ancillary).size_le
  obtain ⟨sound₂, jumps⟩ := jumpCold_sound sound₁ loaded rfl sound.coldSize longer.2
  refine ⟨sound₂, fun state value packet offset has t continues =>
    jumps _ _ true rfl ((slow state value _ _ _ layout.coldSize has t rfl ?_).mono rfl)⟩
  split at continues
  next found => simpa only [Request.answer, found, Option.map_some, Option.getD_some,
    answer_of_some, if_false, UInt32.toUInt32_toUInt64, Leads] using continues
  next missing =>
    have := state.a.toNat_lt
    simp only [Request.answer, missing, Option.map_none, Option.getD_none]
    rw [if_pos (by simp [UInt64.le_iff_toNat_le]; omega)]
    simp [continues]

theorem passOffset_sound {offset} (sound : site.Sound layout) (loaded : site.Loaded new)
    (eq : new = layout.passOffset site.plan offset) :
    site.Sound new ∧ new.size = layout.size ∧ new.entry = layout.entry ∧
      ∀ (state : State) value at' rest, state.offset offset = some at' →
        site.Yields new.coldSize rest (state.set at' .t) value →
        site.Yields layout.coldSize (new.coldSize - layout.coldSize + rest) state value := by
  subst eq
  cases offset with
  | none =>
    refine ⟨sound, rfl, rfl, fun ⟨_, _, _, _, _⟩ value at' rest t yields => ?_⟩
    cases t
    exact Yields.forget (yields.mono rfl)
  | some offset =>
    obtain ⟨sound, placed⟩ := pushCold_sound sound (site.sizes.op _) loaded
    refine ⟨sound, rfl, rfl, fun state value at' rest small yields => ?_⟩
    obtain ⟨-, rfl⟩ : _ ∧ offset = at' := by simpa [State.offset] using small
    exact (Yields.op placed rfl yields).mono rfl
      (by simp only [Layout.passOffset, Layout.pushCold]; omega)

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
      (match packet.load size at' with
        | some a => site.Leads layout layout.entry (state.clobber.set a .a) value
        | none => value = 0) →
      site.Leads new new.entry state value := by
  simp only [Layout.load] at eq
  generalize h₁ : layout.passOffset site.plan offset = passed at eq
  generalize h₂ : passed.slowPath site.plan (.bytes size) = slow at eq
  generalize h₃ : slow.op site.plan (.loadLinear size offset) = fast at eq
  generalize h₄ : fast.jumpCold site.plan (.when .ge false) layout.coldSize = guarded at eq
  have grows₁ := h₁ ▸ Grows.passOffset site.toSetting layout offset
  have grows₂ := h₂ ▸ Grows.slowPath site.toSetting passed (.bytes size)
  have grows₃ := h₃ ▸ Grows.op site.toSetting slow (.loadLinear size offset)
  have := grows₁.size_le; have := grows₂.size_le; have := grows₃.size_le
  have loaded₄ : site.Loaded guarded := loaded.shrink (eq ▸ Grows.op _ _ _)
  have loaded₃ : site.Loaded fast := loaded₄.shrink (h₄ ▸ Grows.jumpCold _ _ _ _)
  have loaded₂ := loaded₃.shrink grows₃
  obtain ⟨sound₁, sameSize, sameEntry, passes⟩ :=
    passOffset_sound sound (loaded₂.shrink grows₂) h₁.symm
  obtain ⟨sound₂, asks⟩ := slowPath_sound planned sound₁ loaded₂ h₂.symm
  obtain ⟨sound₃, reads⟩ := op_sound sound₂ loaded₃ h₃.symm
  obtain ⟨sound₄, jumps⟩ := jumpCold_sound sound₃ loaded₄ h₄.symm sound.coldSize (by omega)
  obtain ⟨sound₅, checks⟩ := op_sound sound₄ loaded eq
  refine ⟨sound₅, fun state value packet at' has located continues => ?_⟩
  have stays (outcome) : (state.decide .ge outcome).offset offset = some at' := located
  refine checks _ (state.decide .ge (at'.toNat + size.bytes ≤ site.env.world.linear)) _
    (by simp [Op.run, has, located]) ?_
  by_cases inside : at'.toNat + size.bytes ≤ site.env.world.linear
  · obtain ⟨a, plain, loads⟩ := load_linear has inside
    rw [loads] at continues
    have entry : slow.entry = layout.entry := h₂ ▸ sameEntry
    refine jumps _ _ false (by simp [Guard.taken, State.decide, inside]) ?_
    subst h₃
    exact reads _ _ _ (by simp [Op.run, has, stays, inside, plain]; rfl)
      (entry ▸ (continues.grow grows₁).grow grows₂)
  · refine jumps _ _ true (by simp [Guard.taken, State.decide, inside]) ?_
    refine (passes _ _ _ _ (stays _) (asks _ value _ at' _ layout.coldSize has rfl rfl ?_)).mono rfl
    split at continues
    next found =>
      simp only [Request.answer, found, Option.map_some, Option.getD_some, answer_of_some,
        if_false, UInt32.toUInt32_toUInt64, sameEntry]
      exact continues
    next missing => simp [Request.answer, missing, continues]

/-- The entries of the later blocks lead to what `later` says. -/
def Enters (site : Site machine) (layout : Layout) (entries : Array Nat)
    (later : Nat → State → Option UInt32) : Prop :=
  ∀ label : Label, layout.Has machine (label.position site.plan entries) ∧
    ∀ state value, label.run later state = some value →
      site.Leads layout (label.position site.plan entries) state value

theorem Enters.grow {entries later cost} (enters : site.Enters layout entries later)
    (grows : Grows site.toSetting cost layout new) : site.Enters new entries later := fun label =>
  (enters label).imp (·.grow grows) fun leads _ _ runs => (leads _ _ runs).grow grows

theorem block_sound {entries later} (planned : site.Planned) (sound : site.Sound layout)
    (enters : site.Enters layout entries later) (block : Block)
    (loaded : site.Loaded (block.layOut site.plan entries layout)) :
    site.Sound (block.layOut site.plan entries layout) ∧
      ∀ state value, block.run site.env.world site.secrets later state = some value →
        site.Leads (block.layOut site.plan entries layout)
          (block.layOut site.plan entries layout).entry state value := by
  induction block with
  | op op rest ih =>
    obtain ⟨sound, leads⟩ := ih (loaded.shrink (.op ..))
    refine (op_sound sound loaded rfl).imp_right fun performs state value runs => ?_
    obtain ⟨after, runs, continues⟩ := Option.bind_eq_some_iff.mp runs
    exact performs _ _ _ runs (leads _ _ continues)
  | secret index rest ih =>
    obtain ⟨sound, leads⟩ := ih ((loaded.shrink (.secret ..)).shrink (.land ..))
    exact (secret_sound sound loaded rfl).imp_right fun sets _ _ runs => sets _ _ (leads _ _ runs)
  | load size offset rest ih =>
    obtain ⟨sound, leads⟩ := ih (loaded.shrink (.load ..))
    refine (load_sound planned sound loaded rfl).imp_right fun loads state value runs => ?_
    simp only [Block.run, Option.bind_eq_some_iff] at runs
    obtain ⟨packet, has, offset, located, continues⟩ := runs
    exact loads _ _ _ _ has located (by grind)
  | ancillary rest ih =>
    obtain ⟨sound, leads⟩ := ih (loaded.shrink (.ancillary ..))
    refine (ancillary_sound planned sound loaded rfl).imp_right fun loads state value runs => ?_
    simp only [Block.run, Option.bind_eq_some_iff] at runs
    obtain ⟨packet, has, offset, located, continues⟩ := runs
    exact loads _ _ _ _ has located (by grind)
  | branch condition outcome target rest ih =>
    obtain ⟨sound, leads⟩ := ih (loaded.shrink (.branch ..))
    obtain ⟨has, jumps⟩ := enters.grow (.block _ _ entries rest) target
    refine (branch_sound sound has loaded rfl).imp_right fun chooses state value runs => ?_
    obtain ⟨actual, flag, continues⟩ := Option.bind_eq_some_iff.mp runs
    exact chooses _ _ _ flag (by grind)
  | goto target =>
    cases target with
    | skip blocks => exact (enters (.skip blocks)).imp_left sound.enter
    | exit =>
      exact (leave_sound planned sound loaded rfl).imp_right fun leads _ _ runs =>
        Option.some.inj runs ▸ leads _
  | ret value =>
    exact (ret_sound planned sound loaded rfl).imp_right fun leads _ _ runs =>
      Option.some.inj runs ▸ leads _

theorem position_push (plan : Plan) (entries : Array Nat) (entry blocks : Nat) :
    (Label.skip (blocks + 1)).position plan (entries.push entry) =
      (Label.skip blocks).position plan entries := by
  simp only [Label.position]
  grind

/-- The code of a list of blocks returns what they do, entered at any of them. -/
theorem layOut_sound (planned : site.Planned) (sound : site.Sound layout) (blocks : List Block)
    {result : Blocks} (eq : result = layOut site.plan layout blocks)
    (loaded : site.Loaded result.layout) :
    site.Sound result.layout ∧
      site.Enters result.layout result.entries (runBlocks site.env.world site.secrets blocks) ∧
      ∀ state value, runBlocks site.env.world site.secrets blocks 0 state = some value →
        site.Leads result.layout result.layout.entry state value := by
  subst eq
  induction blocks with
  | nil =>
    refine ⟨sound, fun label => ?_, nofun⟩
    cases label
    · exact ⟨sound.has_exit planned, nofun⟩
    · exact ⟨sound.has_exit planned, fun _ _ runs => Option.some.inj runs ▸ planned.leads⟩
  | cons block rest ih =>
    obtain ⟨sound, enters, -⟩ := ih (loaded.shrink (.block _ _ _ block))
    obtain ⟨sound, leads⟩ := block_sound planned sound enters block loaded
    have enters := enters.grow (.block _ _ (layOut site.plan layout rest).entries block)
    refine ⟨sound, fun label => ?_, leads⟩
    match label with
    | .exit => exact enters .exit
    | .skip 0 =>
      have : (Label.skip 0).position site.plan (layOut site.plan layout (block :: rest)).entries =
          (layOut site.plan layout (block :: rest)).layout.entry := by
        simp [Label.position, layOut]
      exact this ▸ ⟨sound.entry, leads⟩
    | .skip (blocks + 1) =>
      rw [show (layOut site.plan layout (block :: rest)).entries =
        (layOut site.plan layout rest).entries.push _ from rfl, position_push]
      exact enters (.skip blocks)

end Surety.Jit.Site
