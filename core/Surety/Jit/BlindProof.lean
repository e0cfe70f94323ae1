module

public import Surety.Jit.CompileProof

/-!
With blinding, all filters of one shape have the same code, apart from holes. Each hole holds one
constant xor its key, and that key. So whoever writes a filter chooses no bytes of its code, other
than through the shape.
-/

@[expose] public section

namespace Surety.Jit

/-- Code with holes. -/
structure Skeleton where
  /-- The bytes up to the first hole. -/
  front : List UInt8
  /-- Each hole's number, and the bytes from there to the next hole or the jumps to symbols. -/
  holes : List (Nat × List UInt8)
  /-- The bytes after those jumps. -/
  tail : List UInt8

/-- The code is the skeleton, with constant `n` xor key `n`, and then key `n`, in hole `n`. -/
def Skeleton.Filled (skeleton : Skeleton) (backend : Backend) (constant : Nat → UInt32)
    (seed : UInt64) (code : Native.Code) : Prop :=
  code.tail.data.toList = skeleton.tail ∧
    code.head.data.toList = skeleton.front ++ skeleton.holes.flatMap fun (n, fixed) =>
      backend.loadMasked (constant n ^^^ key seed n) ++ backend.unmask (key seed n) ++ fixed

theorem assemble_blinded (target : Target) (options : Options) (blocks cells onPackets) :
    ∃ skeleton : Skeleton, ∀ (filter : Filter) seed, filter.blocks = blocks → filter.cells = cells →
      filter.onPackets = onPackets → skeleton.Filled target.backend filter.secret seed
        (assemble target { options with blinding := some seed } filter).code := by
  let layout := (template target options.landingPad options.returnThunk options.trapAfterReturn
    blocks cells onPackets).blocks.layout
  refine ⟨⟨layout.front.data.toList.reverse,
    layout.pieces.map fun piece => (piece.index, piece.reversed.data.toList.reverse),
    layout.coldBytes⟩, ?_⟩
  rintro filter seed rfl rfl rfl
  exact ⟨rfl, (toList_fill ..).trans (by rw [List.flatMap_map]; rfl)⟩

namespace FromBpf

open Bpf (Instruction Program)

/-- An instruction without its constant. What is left is its opcode, where it jumps, its cell, and
whether a load is of bytes, of A xor X, or of some other ancillary. -/
def shapeOf : Instruction → Instruction
  | .loadAbsolute size offset => .loadAbsolute size <|
    if offset < Bpf.ancillaryBase then 0
    else if offset = Bpf.ancillaryXor then offset else Bpf.ancillaryBase
  | .loadIndirect size _ => .loadIndirect size 0
  | .loadHeaderLength _ => .loadHeaderLength 0
  | .loadConstant target _ => .loadConstant target 0
  | .alu op (.k _) => .alu op (.k 0)
  | .branch comparison (.k _) ifTrue ifFalse => .branch comparison (.k 0) ifTrue ifFalse
  | .ret _ => .ret 0
  | instruction => instruction

theorem block_shapeOf (position kind known instruction) :
    block true position kind known (shapeOf instruction) =
      block true position kind known instruction := by
  unfold shapeOf
  split <;> try rfl
  · cases kind
    · rfl
    split
    · simp [block, withOffset, *, show 0 < Bpf.ancillaryBase by decide]
    split
    · rfl
    · simp [block, withConstant, *, show Bpf.ancillaryBase ≠ Bpf.ancillaryXor by decide]
  · simp [block, withSource, withConstant]

theorem blocks_shapeOf (kind position incoming) (program : Program) :
    blocks false true kind position incoming (program.map shapeOf) =
      blocks false true kind position incoming program := by
  have spreads (position known incoming instruction) :
      spread true position known incoming (shapeOf instruction) =
        spread true position known incoming instruction := by
    unfold shapeOf; split <;> rfl
  induction program generalizing position incoming <;> simp [blocks, pairAt, block_shapeOf, *]

theorem liveness_shapeOf (program : Program) :
    liveness (program.map shapeOf) = liveness program := by
  have same (register later instruction) :
      liveBefore register later (shapeOf instruction) = liveBefore register later instruction := by
    unfold shapeOf
    split <;> try rfl
    simp only [liveBefore]
    congr 1
    have : ¬Bpf.ancillaryBase ≤ 0 := by decide
    grind [UInt32.not_le, UInt32.le_refl]
  simp only [liveness, liveStep, List.foldr_map, same]
  rfl

theorem cellsOf_shapeOf (instruction) : cellsOf (shapeOf instruction) = cellsOf instruction := by
  unfold shapeOf; split <;> rfl

end FromBpf

/-- With blinding, a classic filter's constants and offsets reach its code only XORed with keys. -/
theorem compileBpf_blinded (target : Target) (options : Options) (kind) (shape : Bpf.Program) :
    ∃ skeleton : Skeleton, ∀ program seed output, List.map FromBpf.shapeOf program = shape →
      compileBpf target { options with blinding := some seed } kind program = .ok output →
      skeleton.Filled target.backend (fun n => (program[n]?.map FromBpf.constantOf).getD 0) seed
        output.code := by
  let filter := FromBpf.lower false true kind shape
  obtain ⟨skeleton, filled⟩ :=
    assemble_blinded target options filter.blocks filter.cells filter.onPackets
  refine ⟨skeleton, ?_⟩
  rintro program seed output rfl compiles
  obtain ⟨-, -, rfl⟩ := compileBpf_ok compiles
  simpa [FromBpf.lower, Ranges.tune] using filled (FromBpf.lower false true kind program) seed
    (by simp [filter, FromBpf.lower, FromBpf.start, FromBpf.blocks_shapeOf,
      FromBpf.liveness_shapeOf])
    (by simp [filter, FromBpf.lower, List.foldl_map, FromBpf.cellsOf_shapeOf]) rfl

namespace FromInetDiag

open InetDiag

/-- A test without its ports, addresses, marks and IDs. What is left of a host condition is its
family, the length of its prefix, and whether any port will do. -/
def testShape : Test → Test
  | .port side relation _ => .port side relation 0
  | .host side port addresses => .host side (if port = 0xffffffff then port else 0) <|
    match addresses with
    | .any => .any
    | .inet _ bits => .inet 0 bits
    | .inet6 _ bits => .inet6 (fun _ => 0) bits
  | .device _ => .device 0
  | .mark .. => .mark 0 0
  | .cgroup .. => .cgroup 0 0
  | test => test

/-- The operations of bytecode, without their constants. -/
def shapeOf (order : ByteOrder) (bytes : ByteArray) : List (Option Operation) :=
  (operations order bytes).map
    (·.map fun operation => { operation with test := testShape operation.test })

theorem slotBlock_shape (order slot) (operation : Option Operation) :
    slotBlock order true slot
        (operation.map fun old => { old with test := testShape old.test }) =
      slotBlock order true slot operation := by
  obtain _ | ⟨test, _, _, _⟩ := operation
  · rfl
  cases test <;> try rfl
  case port relation _ => cases relation <;> rfl
  case host port addresses =>
    by_cases any : port = 0xffffffff <;> cases addresses <;>
      simp only [Option.map_some, slotBlock, testShape, block, any, if_true, if_false] <;> rfl

end FromInetDiag

/-- With blinding, the constants of INET_DIAG bytecode reach its code only XORed with keys. -/
theorem compileInetDiag_blinded (target : Target) (options : Options) (shape) :
    ∃ skeleton : Skeleton, ∀ bytes seed output,
      FromInetDiag.shapeOf target.machine.byteOrder bytes = shape →
      compileInetDiag target { options with blinding := some seed } bytes = .ok output →
      skeleton.Filled target.backend (FromInetDiag.lower target.machine.byteOrder true bytes).secret
        seed output.code := by
  obtain ⟨skeleton, filled⟩ := assemble_blinded target options
    (shape.mapIdx (FromInetDiag.slotBlock target.machine.byteOrder true) ++
      [.ret 1, .ret 0]) 0 false
  refine ⟨skeleton, ?_⟩
  rintro bytes seed output rfl compiles
  obtain ⟨-, rfl⟩ := compileInetDiag_ok compiles
  refine filled (FromInetDiag.lower _ true bytes) seed (congrArg (· ++ _) ?_) rfl rfl
  exact List.ext_getElem (by simp [FromInetDiag.shapeOf]) fun _ _ _ => by
    simp [FromInetDiag.shapeOf, FromInetDiag.slotBlock_shape]

end Surety.Jit
