module

public import Surety.Jit.LoadProof

/-! Whole blocks are laid out correctly. -/

@[expose] public section

namespace Surety.Jit.Site

variable {machine : Machine} {site : Site machine} {layout new : Layout}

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
    simp only [Block.run, Option.bind_eq_some_iff, Option.ite_none_right_eq_some] at runs
    obtain ⟨packet, has, offset, located, made, continues⟩ := runs
    exact loads _ _ _ _ has located made (by grind)
  | ancillary rest ih =>
    obtain ⟨sound, leads⟩ := ih (loaded.shrink (.ancillary ..))
    refine (ancillary_sound planned sound loaded rfl).imp_right fun loads state value runs => ?_
    simp only [Block.run, Option.bind_eq_some_iff, Option.ite_none_right_eq_some] at runs
    obtain ⟨packet, has, offset, located, made, continues⟩ := runs
    exact loads _ _ _ _ has made located (by grind)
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
        simp [Label.position, layOut, Blocks.add]
      exact this ▸ ⟨sound.entry, leads⟩
    | .skip (blocks + 1) =>
      rw [show (layOut site.plan layout (block :: rest)).entries =
        (layOut site.plan layout rest).entries.push _ from rfl, position_push]
      exact enters (.skip blocks)

end Surety.Jit.Site
