module

public import Surety.Bpf.CheckerProof
public import Surety.Compile.FormulaProof
public import Surety.Spec.Cache

/-!
The fragment of BPF that the emitter writes. A run within it is a run of Linux's interpreter, and
one that looks at no argument is also a run of its cache.
-/

public section

namespace Surety.Compile

open Bpf

/-- With these values in A and X, the program returns `code`, using only what the view shows. -/
inductive Returns (view : View) (code : UInt32) : Program → (a x : UInt32) → Prop
  /-- `ret #k` -/
  | ret {rest a x} : Returns view code (.ret code :: rest) a x
  /-- `ld [k]` -/
  | load {word : Word} {rest a x} : view.shows word →
    Returns view code rest (view.call.word word.index) x →
    Returns view code (.loadAbsolute .word (4 * word.index.val).toUInt32 :: rest) a x
  /-- `and #k` -/
  | and {k rest a x} : Returns view code rest (a &&& k) x →
    Returns view code (.alu .and (.k k) :: rest) a x
  /-- `tax` -/
  | tax {rest a x} : view.blind = false → Returns view code rest a a →
    Returns view code (.tax :: rest) a x
  /-- `ja` -/
  | jump {skip : UInt32} {rest a x} : Returns view code (rest.drop skip.toNat) a x →
    Returns view code (.jump skip :: rest) a x
  /-- A conditional jump. -/
  | branch {comparison : Comparison} {source} {yes no : UInt8} {rest a x} :
    (source = .x → view.blind = false) →
    Returns view code
      (rest.drop (if comparison.holds a (State.operand { x } source) then yes else no).toNat) a x →
    Returns view code (.branch comparison source yes no :: rest) a x

variable {call : Call} {code a x : UInt32} {program : Program}

theorem toNat_offset (index : Fin 16) : (4 * index.val).toUInt32.toNat = 4 * index.val :=
  UInt32.toNat_ofNat_of_lt' (by simp only [UInt32.size]; omega)

theorem Returns.run {blind : Bool} (h : Returns ⟨call, blind⟩ code program a x) :
    run (.call call) program { a, x } = .ok code := by
  induction h with
  | @load word _ _ _ _ _ ih =>
    have : 4 * word.index.val < 64 := by omega
    simp only [Bpf.run, step, loadAbsolute, toNat_offset]
    simpa [this] using ih
  | @branch _ source _ _ _ _ _ _ _ ih => rw [Bpf.run]; cases source <;> exact ih
  | _ => simp [*, Bpf.run, step, AluOp.divides, AluOp.shifts, AluOp.apply]

theorem Returns.cacheAllows (h : Returns ⟨call, true⟩ Action.allow.code program a x) :
    cacheAllows call.arch call.number program a := by
  induction h with
  | @load word _ _ _ shown _ ih =>
    have : word.index = 0 ∨ word.index = 1 := by
      simp [View.shows, Word.isStatic] at shown; omega
    rcases this with index | index <;> rw [index] at ih ⊢
    · exact (Bpf.cacheAllows.eq_1 ..).trans ih
    · exact (Bpf.cacheAllows.eq_2 ..).trans ih
  | tax sighted => contradiction
  | @branch _ source _ _ _ _ _ sighted _ ih =>
    cases source
    · rw [Bpf.cacheAllows]; exact ih
    · simp at sighted
  | _ => simp [*, Bpf.cacheAllows]

/-- Each instruction is valid in seccomp and reads no scratch cell, and the last returns. -/
@[expose] def Acceptable : Program → Prop
  | [] => True
  | instruction :: rest =>
    instruction.violation? .seccomp rest.length = none ∧ (instruction.returns ∨ rest ≠ []) ∧
      (∀ target cell, instruction ≠ .loadScratch target cell) ∧ Acceptable rest

theorem Acceptable.check (h : Acceptable program) (nonempty : program ≠ [])
    (short : program.length ≤ maxLength) : check .seccomp program = .ok () := by
  suffices WellFormed .seccomp program ∧
      ∀ position written incoming, checkScratch position written incoming program = .ok () from
    check_ok_iff.2 ⟨nonempty, short, this.1, this.2 .., nofun⟩
  clear nonempty short
  induction program with
  | nil => exact ⟨trivial, fun _ _ _ => rfl⟩
  | cons instruction rest ih =>
    obtain ⟨valid, continues, noRead, h⟩ := h
    refine ⟨⟨valid, continues, (ih h).1⟩, fun position written incoming => ?_⟩
    cases instruction <;> first | exact (ih h).2 .. | exact absurd rfl (noRead _ _)

end Surety.Compile
