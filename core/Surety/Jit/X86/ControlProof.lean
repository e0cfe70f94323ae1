module

public import Surety.Jit.X86.CallProof

/-! Jumps, entry and exit are correct. -/

public section

namespace Surety.Jit.X86

open Surety.X86 (machine execute extend32 extend8 byteOf)

variable {env : Env machine} {concrete : Processor} {old : State}

theorem encodes_jump (guard distance) (short : distance.bytes < maxDistance) :
    ∃ offset, Encodes (jump guard distance) (jumpInstruction offset (guardCondition guard)) ∧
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
    (short : distance.bytes < maxDistance) (represents : Represents allocation env old concrete)
    (next : Next (machine := machine) concrete (jump guard distance)) :
    Reaches machine 1 concrete fun final =>
      Represents allocation env old final ∧
        final.pc = if taken then distance.target concrete.pc (jump guard distance).length
          else concrete.pc + .ofNat (jump guard distance).length := by
  obtain ⟨offset, encodes, target⟩ := encodes_jump guard distance short
  refine encodes.reaches (rest := 0) (after := { concrete with
      pc := if taken then distance.target concrete.pc (jump guard distance).length
        else concrete.pc + .ofNat (jump guard distance).length
      expectsLandingPad := false })
    next.code (.inl represents.landed) ?_ (.done ⟨{ represents with landed := rfl }, rfl⟩)
    Nat.one_pos
  cases guard with
  | always => cases decided; simp [guardCondition, jumpInstruction, execute, target]
  | when asked outcome =>
    obtain ⟨actual, known, rfl⟩ := Option.map_eq_some_iff.mp decided
    obtain ⟨raw, holds, rfl⟩ := Option.map_eq_some_iff.mp (represents.flags _ _ known)
    simp only [guardCondition, jumpInstruction, execute, holds, target, Option.map_some]
    cases raw <;> cases outcome <;> cases (condition asked).2 <;> rfl

theorem link_reaches {displacement} (reaches : machine.reaches displacement)
    (landed : concrete.expectsLandingPad = false)
    (code : concrete.memory.HasCode concrete.pc (machine.jump displacement)) :
    Reaches machine 1 concrete fun final =>
      Jumped (machine := machine) concrete final ∧ final.pc = concrete.pc + displacement := by
  have bytes (value : UInt64) : [0, 1, 2, 3].map (byteOf value) = imm32 value.toUInt32 := by
    simp [byteOf, imm32, ← UInt8.toNat_inj, Nat.shiftRight_eq_div_pow]
    omega
  simp only [bytes] at code
  refine (encodes_longJump _ none).reaches (rest := 0) code (.inl landed) rfl
    (.done ⟨⟨⟨rfl, rfl, rfl, rfl⟩, rfl, rfl, rfl⟩, ?_⟩) (by omega)
  show concrete.pc + 5 + _ = _
  rw [eq_of_beq reaches]
  grind

theorem ret_reaches {trap} (returns : (machine.returnAddress concrete).isSome)
    (landed : concrete.expectsLandingPad = false)
    (code : concrete.memory.HasCode concrete.pc (backend.ret trap)) :
    Reaches machine (backend.ret trap).length concrete fun final =>
      machine.Returned concrete final ∧ machine.result final = machine.result concrete ∧
        final.memory = concrete.memory := by
  obtain ⟨address, loads⟩ := Option.isSome_iff_exists.mp returns
  have encodes : Encodes [0xc3] .ret := { decodes _ := rfl }
  exact encodes.reaches (rest := 0) (Memory.hasCode_append.mp code).1 (.inl landed)
    (Option.map_eq_some_iff.mpr ⟨_, Option.map_eq_some_iff.mpr ⟨_, loads, rfl⟩, rfl⟩)
    (.done ⟨⟨loads, rfl, rfl, rfl⟩, rfl, rfl⟩) (by simp [backend])

/-- Moves the stack pointer, unless by nothing. -/
theorem adjust_reaches {frame : Nat} {bytes} (grow : Bool) (small : frame ≤ 64)
    (eq : bytes = if grow then backend.prologue frame else backend.epilogue frame)
    (landed : concrete.expectsLandingPad = false)
    (code : concrete.memory.HasCode concrete.pc bytes) :
    Reaches machine bytes.length concrete fun final => ∃ flags, final =
      { concrete.set .rsp (if grow then concrete.registers .rsp - .ofNat frame
          else concrete.registers .rsp + .ofNat frame) with
        flags, pc := concrete.pc + .ofNat bytes.length } := by
  by_cases zero : frame = 0
  · obtain rfl : bytes = [] := by simpa [backend, zero] using eq
    refine .done ⟨concrete.flags, ?_⟩
    obtain ⟨registers, _, _, _, _⟩ := concrete
    simp [zero, Surety.X86.State.set]
    grind
  have extended : extend8 (.ofNat frame) = .ofNat frame := by
    rw [← UInt64.toNat_inj, toNat_extend8, UInt8.toNat_ofNat', UInt64.toNat_ofNat']
    split <;> omega
  have encodes : Encodes bytes
      (.binary (if grow then .sub else .add) .qword (.register .rsp)
        (.immediate (.ofNat frame))) := by
    simp only [backend, zero, if_false] at eq
    rw [← extended, eq]
    cases grow <;> exact { decodes _ := rfl }
  obtain ⟨_, _, _, _, _⟩ := concrete
  cases landed
  cases grow <;>
    exact encodes.reaches (rest := 0) code (.inl rfl) rfl (.done ⟨_, rfl⟩) encodes.length.1

theorem prologue_reaches {pad : Bool} {bytes}
    (eq : bytes = (if pad then machine.landingPad else []) ++
      backend.prologue (frameSize env.world.cells))
    (padded : env.entry.expectsLandingPad → pad)
    (code : env.entry.memory.HasCode env.entry.pc bytes) :
    Reaches machine bytes.length env.entry fun final =>
      (∃ a x, Represents allocation env { a, x } final) ∧
        final.pc = env.entry.pc + .ofNat bytes.length := by
  subst eq
  rw [Memory.hasCode_append] at code
  rw [List.length_append, UInt64.ofNat_add, ← UInt64.add_assoc]
  generalize lands : (if pad then machine.landingPad else []) = landing at *
  have first : Reaches machine landing.length env.entry
      (· = { env.entry with
        pc := env.entry.pc + .ofNat landing.length, expectsLandingPad := false }) := by
    cases pad <;> subst lands
    · have : env.entry.expectsLandingPad = false := by simpa using padded
      exact .done (by simp; rw [← this])
    · have encodes : Encodes machine.landingPad .endbr64 := { decodes _ := rfl }
      exact encodes.reaches (rest := 0) code.1 (.inr rfl) rfl (.done rfl) (by decide)
  refine first.trans (fun _ there => there ▸ ?_) (Nat.le_refl _)
  refine (adjust_reaches true env.frame_bounds.2.2.2.2.1 rfl rfl (by exact code.2)).mono
    (Nat.le_refl _) ?_
  rintro _ ⟨_, rfl⟩
  exact ⟨⟨_, _, rfl, rfl, nofun, nofun, rfl, rfl, rfl, rfl, rfl, env.stores_entry⟩, rfl⟩

theorem epilogue_reaches {bytes} (eq : bytes = backend.epilogue (frameSize env.world.cells))
    (represents : Represents allocation env old concrete)
    (code : concrete.memory.HasCode concrete.pc bytes) :
    Reaches machine bytes.length concrete fun final =>
      machine.AboutToReturn env.entry final ∧ (machine.result final).toUInt32 = old.a ∧
        env.Intact final.memory ∧ final.pc = concrete.pc + .ofNat bytes.length := by
  refine (adjust_reaches false env.frame_bounds.2.2.2.2.1 eq represents.landed code).mono
    (Nat.le_refl _) ?_
  rintro _ ⟨_, rfl⟩
  have sp : concrete.registers .rsp + .ofNat (frameSize env.world.cells) = machine.sp env.entry :=
    (congrArg (· + _) represents.sp).trans (UInt64.sub_add_cancel ..)
  obtain ⟨address, loads⟩ := Option.isSome_iff_exists.mp env.returnAddress
  have intact := represents.memory.intact
  refine ⟨⟨?_, sp, represents.calleeSaved, represents.landed⟩, represents.a, intact, rfl⟩
  exact (congrArg (concrete.memory.load · 8) sp).trans ((intact.load_sp loads).trans loads.symm)

end Surety.Jit.X86
