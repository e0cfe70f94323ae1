module

public import Surety.Jit.Ppc.RunProof
import Surety.Jit.Ppc.OperationProof

/-! The PowerPC back end keeps the contract. -/

namespace Surety.Ppc

open Jit.Fixed

variable {env : Jit.Env design.machine} {state : Jit.State} {s : State}

theorem lengths : Lengths emitters where
  frame _ := by grind
  barrier := by simp
  operation op := Nat.le_trans (length_operation op) (by have := @Jit.Op.limit_ge op; omega)
  call errand := by cases errand <;> decide
  probe _ offset _ := by cases offset <;> simp [probe]
  secret := ⟨2, 3, by decide, fun _ => ⟨rfl, rfl⟩⟩

theorem branches : Branches coding.processor emitters homes.allocation where
  reach _ near := by simp only [Instruction.Encodable, Reachable] at near ⊢; omega
  range _ := by simp
  branch _ _ _ := congrArg some Risc.State.pc_branch
  branchIf s pc condition outcome _ _ near known := by
    cases known
    refine ⟨near, ?_⟩
    simp only [execute, Risc.State.pc_branch]
    cases s.flags (bitFor condition).1 <;> cases (bitFor condition).2 <;> cases outcome <;> rfl
  loader displacement := ⟨rfl, rfl, fun near => by
    have := displacement.toUInt32.toNat_lt
    simp only [Bool.and_eq_true, beq_iff_eq, decide_eq_true_eq, ← UInt32.toNat_inj,
      UInt32.toNat_mod, UInt32.lt_iff_toNat_lt, UInt32.toNat_add, UInt32.reduceToNat] at near
    refine ⟨((displacement.toUInt32.toNat + 0x2000000) % 2 ^ 32 / 4 : Nat) - 0x800000,
      by simp only [Instruction.Encodable]; omega, coding.loader ?_ (by omega)⟩
    simp only [Instruction.encode, appendField, signed, bits, Bool.toNat_false]
    omega⟩
  ret := ⟨trivial,
    fun s _ => ⟨_, by simp [-UInt32.toUInt64_mul, -UInt32.toUInt64_div], Risc.returned s⟩⟩
  lands := .inl ⟨rfl, fun _ => rfl⟩

/-- Makes a frame where there is room for one. -/
theorem computes_push {bytes size cells held rest post}
    (spilled : Risc.Spilled env cells (s.registers 1 - .ofNat bytes) size held s.memory)
    (small : 0 < bytes ∧ bytes ≤ 0x8000 ∧ 4 ≤ size)
    (after : ∀ memory, Risc.Spilled env cells (s.registers 1 - .ofNat bytes) size
        (fun other => if other = 0 then some (s.registers 1) else held other) memory →
      Computes rest { s.set 1 (s.registers 1 - .ofNat bytes) with memory } post) :
    Computes (push bytes :: rest) s post := by
  have lower : s.registers 1 + extend16 (0x10000 - bytes) = s.registers 1 - .ofNat bytes := by
    rw [extend16, if_neg (by omega)]
    simp only [← UInt32.toNat_inj, UInt32.toNat_add, UInt32.toNat_sub, UInt32.toNat_ofNat',
      UInt32.reduceToNat]
    omega
  exact spilled.store (coding := coding) 0 _ _ (by simp [lower]) after (fits := by simp; omega)

theorem computes_prologue (env : Jit.Env design.machine) (pc : UInt64) :
    Computes (emitters.prologue (Jit.frameSize env.world.cells)) (env.entry.at pc) fun final =>
      ∃ a x, Represents env { a, x } final := by
  have bounds := env.frame_bounds; have := (env.entry.registers 1).toNat_lt
  have same : ∀ r ∈ design.link :: design.preserved, r ≠ 1 ∧ r ≠ 8 := by decide
  refine ⟨by simp, rfl, (env.entry.at pc).set 8 (env.entry.registers 3), by simp, by simp, ?_⟩
  split
  next empty =>
    exact Risc.Homes.entered rfl (by simp [Risc.Design.depth, empty])
      (fun _ member => if_neg (same _ member).2) env.stores_entry
  next filled =>
    refine computes_push (size := 16) (held := fun _ => none) ⟨?_, env.stores_entry, nofun⟩
      (by simp; omega) fun _ spilled => Risc.Homes.entered rfl (by simp [Risc.Design.depth, filled])
        (fun _ member => (if_neg (same _ member).1).trans (if_neg (same _ member).2)) spilled.stores
    simp [UInt32.toNat_sub] at bounds ⊢
    omega

theorem computes_call {packet request offset} (rep : Represents env state s)
    (given : env.world.packet = some packet) (has : state.t = some offset)
    (sized : ∀ size, request = .bytes size → state.a.toNat % 8 = size.bytes) :
    Computes (beforeCall (.of request)) s fun now => ∀ link address : UInt64,
      Jit.Requests env state request offset ((now.set lr link.toUInt32).at address) ∧ ∀ back,
        Native.Answers (machine := design.machine)
          (request.answer packet state.draws offset state.x state.a)
          ((now.set lr link.toUInt32).at address) back →
        Computes afterCall back (Represents env (state.answered packet request offset)) := by
  have ⟨a, x, t, _⟩ := rep.holds
  simp only [allocate, regA, regT, regX] at a x t
  have lasting : ∀ r ∈ design.preserved, r ≠ 0 ∧ r ≠ 1 ∧ r ≠ 3 ∧ r ≠ 4 ∧ r ≠ 5 ∧ r ≠ 6 ∧ r ≠ 7 ∧
    r ≠ 8 ∧ r ≠ 32 := by decide
  refine computes_push (bytes := 32) (rep.spilled given).1 (by decide) fun memory spilled => ?_
  refine ⟨by simp, rfl, .set { s.set 1 (s.registers 1 - 32) with memory } 0 (s.registers 32), rfl,
    by simp, ?_⟩
  refine Risc.Spilled.store (coding := coding) (by exact spilled) 2 (s.registers 32) _
    (by exact rfl)
    fun _ spilled => ?_
  refine spilled.store 3 (s.registers 3) _ (by exact rfl) fun _ spilled => ?_
  refine spilled.store 4 (s.registers 6) _ (by exact rfl) fun _ spilled => ?_
  refine spilled.store 5 (s.registers 8) _ (by exact rfl) fun memory spilled => ?_
  refine .mono ?_ fun now (⟨same, ready⟩ : now.memory = memory ∧ _) =>
    rep.calls (coding := coding) given (same ▸ spilled) ready
      fun back sp preserved spilled answer => ?_
  · cases request
    · have code := Jit.and_size (sized _ rfl)
      simp +contextual [Jit.Errand.of, Risc.Design.argument, t _ has, a, ← code,
        lasting, -List.mem_cons]
    · simp +contextual [Jit.Errand.of, Risc.Design.argument, t _ has, a, x, Native.Request.code,
        lasting, -List.mem_cons]
  have link := spilled.load 2 rfl; have ticket := spilled.load 3 rfl
  have index := spilled.load 4 rfl; have context := spilled.load 5 rfl
  simp at sp ticket index context link
  refine .mono ?_ fun final (⟨holds, context, sp, link, kept, memory⟩ :
      _ ∧ _ ∧ _ ∧ _ ∧ _ ∧ final.memory = back.memory) =>
    rep.restore holds (List.forall_mem_cons.mpr ⟨context, List.forall_mem_cons.mpr
      ⟨sp, List.forall_mem_cons.mpr ⟨link, kept⟩⟩⟩) (memory ▸ spilled.stores)
  simp +contextual [afterCall, sp, ticket, index, context, link, preserved, allocate,
    Jit.State.answered,
    Jit.State.asked, answer, a, x, Jit.and_ticket, bitFor, recorded, lasting, -List.mem_cons]

/-- The back end keeps the contract. -/
public theorem contract : Jit.Contract design.machine emitters.backend homes.allocation :=
  Jit.Fixed.contract (processor := coding.processor)
    (link := fun s address => s.set lr address.toUInt32) rfl lengths branches {
    keeps := Risc.Homes.keeps
    prologue := computes_prologue
    epilogue := fun {env _ s} rep => by
      have := env.frame_bounds
      have near : Jit.frameSize env.world.cells + 16 < 0x8000 ∧
        Jit.frameSize env.world.cells + 16 < 0x10000 := by omega
      refine .mono ?_ fun _ (⟨memory, sp, same⟩ : _ ∧ _ ∧ _) =>
        Risc.Represents.leaves rep memory sp same
      by_cases empty : Jit.frameSize env.world.cells = 0 <;>
        simp [Risc.Design.depth, allocate, empty, near]
      omega
    operation := computes_operation
    secret := fun masked key rep => .append <| computes_loadHalves (by decide) <| .append <|
      computes_loadHalves (by decide) <| by
        simpa [allocate] using
          represents_set (represents_spare (represents_set rep .t masked) key) .t (masked ^^^ key)
    probe := computes_probe
    recognise := fun rep has short => Risc.Represents.computes rep rfl <| by
      simp +contextual [allocate, has, bitFor, comparison,
        Nat.lt_trans short (by decide : _ < 0x10000)]
    branchAndLink := fun s pc _ => ⟨⟨rfl, .inl rfl⟩,
      congrArg some (Risc.State.pc_branch (s := s.set lr (pc + 4).toUInt32)), fun aligned => by
        refine congrArg (some ∘ UInt32.toUInt64) (show (pc + 4).toUInt32 / 4 * 4 = _ from ?_)
        simp only [← UInt32.toNat_inj, UInt32.toNat_mul, UInt32.toNat_div, UInt64.toNat_toUInt32,
          UInt64.toNat_add, UInt32.reduceToNat, UInt64.reduceToNat]
        omega⟩
    call := computes_call }

end Surety.Ppc
