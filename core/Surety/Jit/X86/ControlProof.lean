module

public import Surety.Jit.X86.RepresentsProof

/-! Jumps, entry and exit are correct. -/

public section

namespace Surety.Jit.X86

open Surety.X86 (machine execute extend32 extend8 Convention)

variable {convention : Convention} {env : Env (machine convention)} {concrete : Processor}
    {old : State}

theorem encodes_jump (word guard distance) (short : distance.bytes < maxDistance) :
    ∃ offset, Encodes word (jump guard distance) (jumpInstruction offset (guardCondition guard)) ∧
      ∀ pc : UInt64, pc + .ofNat (jump guard distance).length + offset =
        distance.target pc (jump guard distance).length := by
  have back (pc : UInt64) (bytes length : Nat) :
      pc + .ofNat length + -.ofNat (bytes + length) = pc - .ofNat bytes := by
    rw [UInt64.ofNat_add]; grind
  cases distance <;> simp only [Distance.bytes, maxDistance] at short <;>
    simp only [jump, Distance.target] <;> split
  · refine ⟨_, encodes_shortJump .., fun pc => congrArg _ ?_⟩
    rw [← UInt64.toNat_inj, toNat_extend8, UInt8.toNat_ofNat', UInt64.toNat_ofNat']
    split <;> omega
  · refine ⟨_, encodes_longJump .., fun pc => congrArg _ ?_⟩
    rw [← UInt64.toNat_inj, toNat_extend32, UInt32.toNat_ofNat', UInt64.toNat_ofNat']
    split <;> omega
  next bytes _ =>
    have : extend8 (-.ofNat (bytes + 2)) = -.ofNat (bytes + 2) := by
      rw [← UInt64.toNat_inj, toNat_extend8]
      simp only [UInt8.toNat_neg, UInt64.toNat_neg, UInt8.toNat_ofNat', UInt64.toNat_ofNat',
        UInt8.size, UInt64.size]
      split <;> omega
    exact ⟨_, encodes_shortJump .., fun pc => by rw [this]; cases guard <;> exact back ..⟩
  · refine ⟨_, encodes_longJump .., fun pc => ?_⟩
    rw [extend32_neg (by split <;> omega) (by split <;> omega)]
    cases guard <;> exact back ..

theorem jump_reaches {guard distance taken} (decided : guard.taken old = some taken)
    (short : distance.bytes < maxDistance)
    (represents : Represents (allocation convention) env old concrete)
    (code : concrete.memory.HasCode concrete.pc (jump guard distance)) :
    Reaches (machine convention) 1 concrete fun final =>
      Represents (allocation convention) env old final ∧ final.pc = convention.word.wrap
        (if taken then distance.target concrete.pc (jump guard distance).length
          else concrete.pc + .ofNat (jump guard distance).length) := by
  obtain ⟨offset, encodes, target⟩ := encodes_jump convention.word guard distance short
  refine encodes.jumps (after := concrete.at _ _) code represents.landed ?_ rfl
    ⟨keeps _ represents, rfl⟩
  cases guard with
  | always =>
    cases decided; simp [guardCondition, jumpInstruction, execute, Surety.X86.State.skip, target]
  | when asked outcome =>
    obtain ⟨actual, known, rfl⟩ := Option.map_eq_some_iff.mp decided
    obtain ⟨raw, holds, rfl⟩ := Option.map_eq_some_iff.mp (represents.flags _ _ known)
    simp only [guardCondition, jumpInstruction, execute, holds, Surety.X86.State.skip,
      WordSize.wrap_add, target, Option.map_some]
    cases raw <;> cases outcome <;> cases (condition asked).2 <;> rfl

theorem link_reaches {displacement} (reaches : (machine convention).reaches displacement)
    (landed : concrete.expectsLandingPad = false)
    (code : concrete.memory.HasCode concrete.pc ((machine convention).jump displacement)) :
    Reaches (machine convention) 1 concrete fun final =>
      Jumped (machine := machine convention) concrete final ∧
        final.pc = convention.word.wrap (concrete.pc + displacement) := by
  have bytes (value : UInt32) : [0, 1, 2, 3].map (byteOf value) = imm32 value := by
    simp [byteOf, imm32, ← UInt8.toNat_inj, Nat.shiftRight_eq_div_pow]
  simp only [bytes] at code
  refine (encodes_longJump _ none).jumps code landed rfl rfl
    ⟨⟨⟨rfl, rfl, rfl, rfl⟩, rfl, rfl, rfl⟩, ?_⟩
  show convention.word.wrap (convention.word.wrap (concrete.pc + 5) + _) = _
  rw [WordSize.wrap_add, ← WordSize.add_wrap, eq_of_beq reaches, WordSize.add_wrap]
  congr 1
  grind

theorem ret_reaches {trap} (returns : ((machine convention).returnAddress concrete).isSome)
    (landed : concrete.expectsLandingPad = false)
    (here : Next (machine := machine convention) concrete ((backend convention).ret trap)) :
    Reaches (machine convention) ((backend convention).ret trap).length concrete fun final =>
      (machine convention).Returned concrete final ∧
        final.registers .rax = concrete.registers .rax ∧ final.memory = concrete.memory := by
  obtain ⟨address, loads⟩ := Option.isSome_iff_exists.mp returns
  have fits : convention.word.wrap (concrete.registers .rsp) = concrete.registers .rsp :=
    here.within.of_load (order := .little) loads (by cases convention <;> decide)
  have encodes : Encodes convention.word [0xc3] .ret := { decodes _ := rfl }
  refine encodes.jumps here.left.code landed
    (by simp only [execute, Surety.X86.State.pop, fits, show Memory.load .. = _ from loads]; rfl)
    (by rfl)
    ⟨⟨by exact loads, by rfl, ?_, by rfl⟩, by rfl, by rfl⟩
  cases convention <;> rfl

/-- Makes the frame, and pushes the registers that the code borrows. -/
theorem frame_does (landed : concrete.expectsLandingPad = false)
    (memory : concrete.memory = env.entry.memory)
    (same : ∀ other ≠ .rax, concrete.registers other = env.entry.registers other) {bytes}
    (is : bytes = adjust convention.word true (frameSize env.world.cells) ++
      pushes (borrowed convention.word)) :
    (mover convention).Does bytes.length bytes concrete fun final =>
      Pushed env (fun _ => none) (borrowedValues env) final ∧
        ∀ other ≠ .rsp, final.registers other = concrete.registers other := by
  subst is
  have bounds := env.frame_bounds
  have := @length_adjust convention.word true (frameSize env.world.cells)
  refine ((adjust_does (sp := env.frame) true (by omega) (by rw [same .rsp nofun]; rfl)
    (env.wrap_stack (by omega))).append (rest := (borrowed convention.word).length) ?_).mono
    (fun _ => id) (by simp [pushes]; omega)
  intro next ⟨sp, kept, still, others⟩
  refine (Pushed.pushes (values := []) ⟨sp, by rw [kept, memory]; exact env.stores_entry,
    still.trans landed⟩ _
    (by cases convention <;> rfl) (Nat.le_trans (Nat.add_le_add_left ?_ _) bounds.2.1)).mono ?_
  · cases convention <;> decide
  refine fun _ ⟨pushed, last⟩ => ⟨?_, fun _ other => (last _ other).trans (others _ other)⟩
  cases convention <;> simpa [borrowedValues, borrowed, Convention.word, others, same] using pushed

theorem prologue_does (env : Env (machine convention)) (pc : UInt64) {bytes}
    (is : bytes = prologue convention (frameSize env.world.cells)) :
    (mover convention).Does bytes.length bytes (env.entry.at convention.word pc) fun final =>
      ∃ a x, Represents (allocation convention) env { a, x } final := by
  have finish {final : Processor} (pushed : Pushed env (fun _ => none) (borrowedValues env) final)
      (context : final.registers .rdi = env.context)
      (same : ∀ other, other ≠ .rax → other ≠ .rsp → other ≠ .rdi →
        final.registers other = env.entry.registers other) :
      ∃ a x, Represents (allocation convention) env { a, x } final :=
    ⟨_, _, pushed.represents (new := ⟨_, _, none, fun _ => none, _, 0⟩)
      ⟨rfl, rfl, nofun, nofun⟩ context
      (Untouched.carry (fun _ _ _ => rfl) fun _ kept => same _ (by rintro rfl; cases kept))⟩
  -- On i386, from where the context is in `eax`.
  have narrow {concrete : Processor} (landed : concrete.expectsLandingPad = false) (memory) (same)
      (context : (concrete.registers .rax).toUInt32.toUInt64 = env.context) :=
    (frame_does (env := env) landed memory same rfl).append (second := [0x8b, 0xf8]) (rest := 2)
      (goal := fun final => ∃ a x, Represents (allocation convention) env { a, x } final)
      fun next ⟨pushed, others⟩ =>
      (Encodes.does (decoded := .mov .dword .rdi (.register .rax)) (before := next)
        (after := next.set .rdi (next.registers .rax).toUInt32.toUInt64) ⟨fun _ => rfl, by decide⟩
        (fun _ => rfl) ⟨rfl, .inl rfl⟩ (by
          refine finish ⟨pushed.stacked, pushed.stores, pushed.landed⟩ ?_ fun _ a sp context =>
            (if_neg context).trans ((others _ sp).trans (same _ a))
          rw [← context, ← others .rax nofun]; rfl)).mono (fun _ => id) (by decide)
  subst is
  cases convention
  case amd64 =>
    exact (frame_does (concrete := env.entry.at _ pc) rfl rfl (fun _ _ => rfl) rfl).mono
      (le := Nat.le_refl _)
      fun _ ⟨pushed, same⟩ => finish pushed (same _ nofun) fun _ _ sp _ => same _ sp
  case regparm =>
    exact (@narrow (env.entry.at _ pc) rfl rfl (fun _ _ => rfl) rfl).mono (fun _ => id)
      (by simp [prologue]; omega)
  obtain ⟨context, loads⟩ := Option.isSome_iff_exists.mp (env.wellFormed rfl)
  have fits := env.addressable.memory.of_load (order := .little) loads (by decide)
  let next := (env.entry.at .bits32 pc).set .rax context
  refine (((encodes_load .eax (.displaced .rsp 4)).does (convention := .cdecl) (post := (· = next))
    (before := env.entry.at .bits32 pc) (after := next)
    (fun _ => Option.map_eq_some_iff.mpr ⟨context, ?_, rfl⟩) ⟨rfl, .inl rfl⟩ rfl).append
    fun other is =>
      @narrow other (is ▸ rfl) (is ▸ rfl) (is ▸ fun _ other => if_neg other) ?_).mono (fun _ => id)
    (by simp [prologue]; omega)
  · rw [← loads, Surety.X86.State.stacked, ← fits]
    simp [Surety.X86.State.read, Surety.X86.State.address]; rfl
  · subst is
    exact congrArg (WordSize.bits32.wrap <| ·.getD 0) loads.symm

theorem epilogue_does (represents : Represents (allocation convention) env old concrete) {bytes}
    (is : bytes = epilogue convention.word (frameSize env.world.cells)) :
    (mover convention).Does bytes.length bytes concrete (Leaves env old.a) := by
  have drops {now : Processor} (pushed : Pushed env old.cells [] now)
      (a : now.registers .rax = concrete.registers .rax)
      (saved : (machine convention).calleeSaved now = (machine convention).calleeSaved env.entry) :
      (mover convention).Does (adjust convention.word false (frameSize env.world.cells)).length
        (adjust convention.word false (frameSize env.world.cells)) now (Leaves env old.a) := by
    have := env.frame_bounds
    obtain ⟨address, loads⟩ := Option.isSome_iff_exists.mp env.returnAddress
    have returns := pushed.stores.intact.load_sp loads (by
      have := convention.word.bytes_eq
      have : (machine convention).overhead ≤ 16 := by cases convention <;> decide
      rw [env.stack_eq, stackSize, callStack]; split <;> omega)
    refine (adjust_does (sp := env.entry.registers .rsp) false (by omega)
      (by rw [show now.registers .rsp = _ from pushed.stacked]
          exact (UInt64.sub_add_cancel ..).symm)
      env.addressable.sp).mono (le := length_adjust.1) fun final ⟨sp, memory, landed, same⟩ =>
      ⟨⟨?_, sp, Eq.trans ?_ saved, landed.trans pushed.landed⟩, ?_, ?_⟩
    · simp only [sp, memory]; exact returns.trans loads.symm
    · cases convention <;> simp [Surety.X86.preserved, Convention.word, same]
    · simp only [same .rax nofun, a]; exact represents.a
    · simp only [memory]; exact pushed.stores.intact
  have untouched := represents.calleeSaved.1
  subst is
  cases convention
  case amd64 =>
    exact drops represents.pushed rfl (List.map_congr_left fun _ member => untouched _ member nofun)
  all_goals
    refine (represents.pushed.pop .rdi fun _ pushed first => pushed.pop .rsi fun _ pushed second =>
      drops pushed (by simp [first, second]) ?_).mono (fun _ => id)
      (by simp [epilogue, pops, borrowed, Convention.word]; omega)
    simpa [Untouched, Surety.X86.preserved, borrowed, Convention.word, first,
      second] using untouched

end Surety.Jit.X86
