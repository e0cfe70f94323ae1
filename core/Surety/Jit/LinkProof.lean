module

public import Surety.Jit.Assemble
public import Surety.Jit.YieldsProof

/-! The ways out of a function are correct: its exit, and the jumps that the loader fills in. -/

@[expose] public section

namespace Surety.Jit

open Native

variable {machine : Machine}

/-- The function has returned `value`, or has jumped to the thunk to do so. -/
def Finished (env : Env machine) (thunk : Bool) (value : UInt32) (final : machine.State) : Prop :=
  (machine.result final).toUInt32 = value ∧ env.Intact (machine.memory final) ∧
    if thunk then
      machine.pc final = env.host.address .returnThunk ∧ machine.AboutToReturn env.entry final
    else machine.Returned env.entry final

namespace Site

/-- At this offset is a jump to the symbol. -/
def Linked (site : Site machine) (offset : Int) (symbol : Symbol) : Prop :=
  ∃ displacement, site.Placed offset (machine.jump displacement) ∧ machine.reaches displacement ∧
    site.address offset + displacement = site.env.host.address symbol

variable {site : Site machine} {offset : Int}

theorem Linked.reaches {symbol concrete} (linked : site.Linked offset symbol)
    (intact : site.env.Intact (machine.memory concrete))
    (landed : machine.expectsLandingPad concrete = false)
    (pc : site.At offset concrete) :
    Reaches machine 1 concrete fun final =>
      Jumped concrete final ∧ machine.pc final = site.env.host.address symbol :=
  let ⟨_, placed, reaches, target⟩ := linked
  (site.contract.link _ _ reaches landed (placed.next intact pc)).mono (Nat.le_refl _)
    fun _ ⟨jumped, moved⟩ => ⟨jumped, by
      rw [moved, pc, Machine.wrap, WordSize.wrap_add, target]; exact site.env.addressable.symbol _⟩

theorem draws_cons {request : Request} {state : machine.State} (earlier)
    (coded : (machine.argument state 2).toUInt8 = request.code) :
    draws (state :: earlier) =
      drawsAfter (draws earlier) (machine.argument state 1).toUInt32 request := by
  simp only [draws, List.countP_cons, coded]
  rcases request with (_ | _ | _) | _ <;>
    simp [drawsAfter, Bpf.drawsAfter, Request.code, Bpf.Size.bytes]
  split <;> rfl

theorem Linked.serves {packet} (linked : site.Linked offset .callback)
    (has : site.env.world.packet = some packet) : site.env.Serves packet (site.address offset) := by
  rintro state request _ called rest goal pc ⟨asks, rfl, registers⟩ made continues
  have passes := site.env.packet _ has
  refine (linked.reaches asks.memory asks.direct pc).ends (rest := rest + 1) ?_ (by omega)
  intro next ⟨⟨⟨returnAddress, sp, saved, landed⟩, memory, argument, _⟩, there⟩ earlier counted
  obtain ⟨returned, result, keeps⟩ := passes.callback earlier next request
    ⟨argument ▸ asks.context, argument ▸ asks.request, sp ▸ asks.aligned,
      returnAddress ▸ asks.returnAddress, landed, memory ▸ asks.memory⟩
    (by rw [argument]; exact made)
  have answers : Answers (request.answer packet state.draws (machine.argument called 1).toUInt32
      state.x state.a) called (site.env.host.callback earlier next) := by
    refine ⟨⟨returnAddress ▸ returned.pc, sp ▸ returned.sp, saved ▸ returned.calleeSaved,
      returned.landed⟩, result.trans ?_, memory ▸ keeps⟩
    cases request <;> simp only [Request.answer, argument, counted, registers]
  obtain ⟨steps, final, _, runs, reached⟩ := continues _ answers (next :: earlier)
    (by rw [draws_cons _ (argument ▸ asks.request), argument, counted])
  refine ⟨steps + 1, final, by omega, .call there ?_ runs, reached⟩
  rw [there, memory, asks.memory.executable, passes.outside]

theorem exit_returns {trap bytes} (finished : site.finished = Finished site.env false)
    (eq : bytes = exitCode site.plan.backend false trap site.env.world.cells)
    (placed : site.Placed offset bytes) (state : State) :
    site.Yields offset bytes.length state state.a := by
  subst eq
  intro concrete represents pc
  obtain ⟨epilogue, ret⟩ := placed.split (site.sizes.epilogue _).1
  refine (site.contract.epilogue _ _ _ _ rfl represents
    (epilogue.next represents.memory.intact pc)).ends ?_ (Nat.le_of_eq List.length_append.symm)
  intro next ⟨⟨returnAddress, sp, saved, landed⟩, result, intact, moved⟩
  refine (site.contract.ret trap next (returnAddress ▸ site.env.returnAddress) landed
    (ret.next intact (pc.add moved))).ends ?_ (Nat.le_of_eq (Nat.add_zero _))
  intro final ⟨returned, same, memory⟩
  refine .done ?_
  rw [finished]
  exact ⟨same ▸ result, memory ▸ intact, returnAddress ▸ returned.pc, sp ▸ returned.sp,
    saved ▸ returned.calleeSaved, returned.landed⟩

theorem exit_jumps {trap bytes} (finished : site.finished = Finished site.env true)
    (eq : bytes = exitCode site.plan.backend true trap site.env.world.cells)
    (placed : site.Placed offset bytes) (linked : site.Linked (offset + bytes.length) .returnThunk)
    (state : State) : site.Yields offset (bytes.length + 1) state state.a := by
  intro concrete represents pc
  refine (site.contract.epilogue _ _ _ bytes (by simpa [exitCode] using eq) represents
    (placed.next represents.memory.intact pc)).ends ?_ (Nat.le_refl _)
  intro next ⟨⟨returnAddress, sp, saved, landed⟩, result, intact, moved⟩
  refine (linked.reaches intact landed (pc.add moved)).ends (rest := 0) ?_
    (Nat.le_refl _)
  intro final ⟨⟨frame, memory, _, same⟩, there⟩
  refine .done ?_
  rw [finished]
  exact ⟨same ▸ result, memory ▸ intact, there, returnAddress ▸ frame.returnAddress, sp ▸ frame.sp,
    saved ▸ frame.calleeSaved, frame.landed⟩

end Site

end Surety.Jit
