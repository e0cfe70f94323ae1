module

public import Surety.Spec.Bpf

/-! The specification lets each load of `random` give another number. -/

public section

namespace Surety.Bpf

/-- Draws twice, with A and X at 0 both times, and returns the second number less the first. -/
@[expose] def drawTwice : Program :=
  [.loadAbsolute .word ancillaryRandom, .store .a 0, .loadConstant .a 0,
    .loadAbsolute .word ancillaryRandom, .loadScratch .x 0, .alu .sub .x, .retA]

theorem run_drawTwice {packet : Packet} {numbers : Nat → UInt32}
    (generates : ∀ draws a x, packet.ancillary draws ancillaryRandom a x = some (numbers draws)) :
    run (.packet packet) drawTwice = .ok (numbers 1 - numbers 0) := by
  have draw (state) : loadAbsolute (.packet packet) state .word ancillaryRandom =
      .next { state with a := numbers state.draws, draws := state.draws + 1 } := by
    simp +decide [loadAbsolute, generates, drawsAfter]
  simp [drawTwice, run, step, draw, State.set, State.get, AluOp.divides, AluOp.apply]

end Surety.Bpf
