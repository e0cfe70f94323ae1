module

public import Surety.Jit.Arm.RunProof
import Surety.Jit.Arm.OperationProof

/-! The ARM back end keeps the contract, with and without `udiv`. -/

namespace Surety.Arm

open Jit.Fixed

variable {divides : Bool} {env : Jit.Env (design divides).machine} {state : Jit.State} {s : State}

theorem lengths (divides : Bool) : Lengths (emitters divides) where
  frame _ := by grind [adjust]
  barrier := by simp
  operation := length_operation
  call _ := by simp [beforeCall, afterCall]
  probe size offset ticket := by dsimp only; fun_cases probe size offset ticket <;> grind
  secret := ⟨2, 3, by decide, fun _ => ⟨rfl, rfl⟩⟩

theorem branches (divides : Bool) :
    Branches (coding divides).processor (emitters divides) (homes divides).allocation where
  reach _ near := by simp only [Operation.Encodable, Reachable] at near ⊢; omega
  range _ := by simp
  branch _ _ _ := congrArg some Risc.State.pc_branch
  branchIf s pc condition outcome _ actual near known := by
    have holds : (conditionFor condition outcome).holds s.flags =
        some (decide (actual = outcome)) := by
      obtain ⟨_, _, _, _⟩ := s
      rename_i flags _
      obtain ⟨_, _, _ | _⟩ := flags <;> cases condition <;> cases outcome <;>
        simp [conditionFor] at known ⊢ <;> grind
    refine ⟨by simp only [Operation.Encodable] at near ⊢; omega, ?_⟩
    simp only [execute, holds, Option.bind_some, perform, decide_eq_true_eq]
    split
    · exact congrArg some Risc.State.pc_branch
    · rfl
  loader displacement := ⟨rfl, rfl, fun near => by
    have := displacement.toUInt32.toNat_lt
    simp only [Bool.and_eq_true, beq_iff_eq, decide_eq_true_eq, ← UInt32.toNat_inj,
      UInt32.toNat_mod,
      UInt32.lt_iff_toNat_lt, UInt32.toNat_add, UInt32.toNat_sub, UInt32.reduceToNat] at near
    refine ⟨((displacement.toUInt32.toNat + 0x1fffff8) % 2 ^ 32 / 4 : Nat) - 0x7ffffe,
      by simp only [Operation.Encodable]; omega, (coding divides).loader ?_ (by omega)⟩
    simp only [Instruction.encode, Operation.encode, Condition.field, appendField, signed, bits,
      UInt32.toNat_sub, UInt32.reduceToNat, Bool.toNat_false]
    omega⟩
  ret := ⟨by simp, fun s _ => ⟨_, by simp, Risc.returned s⟩⟩
  lands := .inl ⟨rfl, fun _ => rfl⟩

theorem computes_call {packet request offset} (rep : Represents env state s)
    (given : env.world.packet = some packet) (has : state.t = some offset)
    (sized : ∀ size, request = .bytes size → state.a.toNat % 8 = size.bytes) :
    Computes divides (beforeCall (.of request)) s fun now => ∀ link address : UInt64,
      Jit.Requests env state request offset ((now.set lr link.toUInt32).at address) ∧ ∀ back,
        Native.Answers (machine := (design divides).machine)
          (request.answer packet state.draws offset state.x state.a)
          ((now.set lr link.toUInt32).at address) back →
        Computes divides afterCall back
          (Represents env (state.answered packet request offset)) := by
  have ⟨a, x, t, _⟩ := rep.holds
  simp only [allocate, regA, regT, regX] at a x t
  refine ⟨by simp, rfl, s.set 13 (s.registers 13 - 32), by simp, by simp, ?_⟩
  refine (rep.spilled given).1.store (coding := coding divides) (now := s.set 13 _) 0
    (s.registers 0) _
    (by exact rfl) fun _ spilled => ?_
  refine spilled.store 1 (s.registers 0) _ (by exact rfl) fun _ spilled => ?_
  refine spilled.store 2 (s.registers 3) _ (by exact rfl) fun _ spilled => ?_
  refine spilled.store 3 (s.registers 12) _ (by exact rfl) fun _ spilled => ?_
  refine spilled.store 4 (s.registers 14) _ (by exact rfl) fun memory spilled => ?_
  have fifth := spilled.load 0 rfl
  obtain ⟨code, coded, passes⟩ : ∃ code :
      UInt32, code.toUInt8 = request.code ∧ ∀ {now : State} {post},
      now.registers 0 = state.a → post ((now.set 2 code).set 0 (now.registers 12)) →
      Computes divides ((beforeCall (.of request)).drop 6) now post := by
    cases request
    · exact ⟨_, Jit.and_size (sized _ rfl), by simp +contextual [beforeCall, Jit.Errand.of]⟩
    · exact ⟨0, rfl, by simp [beforeCall, Jit.Errand.of]⟩
  refine passes a (rep.calls (coding := coding divides) given spilled ?_
    fun back sp preserved spilled answer => ?_)
  · simp at fifth
    simp [Risc.Design.argument, t _ has, coded, x, a, fifth]
  have ticket := spilled.load 1 rfl; have index := spilled.load 2 rfl
  have context := spilled.load 3 rfl; have link := spilled.load 4 rfl
  simp at sp preserved ticket index context link
  refine .mono ?_ fun final (⟨holds, kept, memory⟩ : _ ∧ _ ∧ final.memory = back.memory) =>
    rep.restore holds kept (memory ▸ spilled.stores)
  simp +contextual [afterCall, sp, ticket, index, context, link, preserved, allocate,
    Jit.State.answered, Jit.State.asked, answer, a, x, Jit.and_ticket, conditionFor, flagsOf]

/-- The back end keeps the contract. -/
public theorem contract (divides : Bool) :
    Jit.Contract (design divides).machine (emitters divides).backend (homes divides).allocation :=
  Jit.Fixed.contract (processor := (coding divides).processor)
    (link := fun s address => s.set lr address.toUInt32) rfl (lengths divides) (branches divides) {
    keeps := Risc.Homes.keeps
    prologue := fun env pc => by
      have : Jit.frameSize env.world.cells < 256 := by have := env.frame_bounds; omega
      refine .mono ?_ fun final (⟨context, sp, same, memory⟩ : _ ∧ _ ∧ _ ∧
        final.memory = env.entry.memory) =>
        Risc.Homes.entered context sp same (memory ▸ env.stores_entry)
      by_cases empty : Jit.frameSize env.world.cells = 0 <;>
        simp [adjust, Risc.Design.depth, allocate, empty, this]
    epilogue := fun {env _ s} rep => by
      have : Jit.frameSize env.world.cells < 256 := by have := env.frame_bounds; omega
      refine .mono ?_ fun _ (⟨memory, sp, same⟩ : _ ∧ _ ∧ _) =>
        Risc.Represents.leaves rep memory sp same
      by_cases empty : Jit.frameSize env.world.cells = 0 <;>
        simp [adjust, Risc.Design.depth, allocate, empty, this]
    operation := computes_operation
    secret := fun masked key rep => .append <| computes_loadHalves (by decide) <| .append <|
      computes_loadHalves (by decide) <| by
        simpa [allocate] using
          represents_set (represents_spare (represents_set rep .t masked) key) .t (masked ^^^ key)
    probe := computes_probe
    recognise := fun rep has short => Risc.Represents.computes rep rfl <| by
      simp +contextual [allocate, has, conditionFor, flagsOf,
        Nat.lt_trans short (by decide : _ < 256)]
      intros; rw [Bool.eq_iff_iff]; simp [UInt32.sub_eq_iff_eq_add]
    branchAndLink := fun s pc _ => ⟨⟨rfl, .inl rfl⟩,
      congrArg some (Risc.State.pc_branch (s := s.set lr (pc + 4).toUInt32)), fun _ => rfl⟩
    call := computes_call }

end Surety.Arm
