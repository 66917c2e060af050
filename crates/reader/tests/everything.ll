; One of each record that bitcode has. `llvm-as-22 everything.ll` makes everything.bc from it.
target datalayout = "A5"
target triple = "amdgcn-amd-amdhsa"

%entry = type <{ i8, half, [3 x i8], ptr addrspace(4) }>

@tile = internal addrspace(3) global [256 x i32] poison, align 16
@table = protected addrspace(4) constant %entry <{ i8 -1, half 1.0, [3 x i8] c"ok\00", ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 4) }>
@numbers = weak addrspace(1) externally_initialized global [2 x i16] [i16 1, i16 -2]
@outside = external addrspace(1) global i128
@twice = alias float (float), ptr @double

define float @double(float %0) noinline {
  %2 = call fast float @outer(float %0)
  ret float %2
}

declare float @outer(float)

define void @unused(ptr addrspace(5) byval([2 x i64]) %0, i16 signext %1) alwaysinline {
  unreachable
}

define amdgpu_kernel void @all(ptr %out, ptr addrspace(1) noalias readonly align 8 %in, i32 inreg %rows) #0 !reqd_work_group_size !1 !dbg !12 {
entry:
  %id = call range(i32 0, 64) i32 @llvm.amdgcn.workitem.id.x(), !dbg !13
  %lanes = call i64 @llvm.read_register.i64(metadata !6)
  br label %loop
loop:
  %row = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi nnan float [ -0.5, %entry ], [ %total, %loop ]
  %from = getelementptr inbounds nuw [256 x float], ptr addrspace(1) %in, i32 %row, i32 %id
  %cell = load float, ptr addrspace(1) %from, align 4, !nontemporal !{i32 1}
  %total = fadd contract reassoc float %sum, %cell
  %next = add nuw nsw i32 %row, 1
  %more = icmp samesign ult i32 %next, %rows
  br i1 %more, label %loop, label %done
done:
  store volatile float %total, ptr addrspace(3) getelementptr inbounds (i32, ptr addrspace(3) @tile, i32 1), align 4
  fence syncscope("workgroup") release, !mmra !4
  %pair = cmpxchg ptr %out, i32 0, i32 %next syncscope("agent-one-as") acq_rel monotonic, align 4, !noalias.addrspace !5
  %old = extractvalue { i32, i1 } %pair, 0
  %other = insertvalue { i32, i1 } %pair, i32 7, 0
  %wrapped = atomicrmw volatile uinc_wrap ptr %out, i32 %old seq_cst, align 8
  %seen = load atomic i32, ptr %out syncscope("wavefront") acquire, align 4
  store atomic i32 %seen, ptr %out unordered, align 4
  %wide = zext nneg i32 %old to i128
  %large = or disjoint i128 %wide, -18446744073709551616
  %small = trunc nsw i128 %large to i16
  %exact = ashr exact i16 %small, 2
  %negated = fneg afn float %total
  %ratio = fdiv arcp float %negated, %total, !fpmath !3
  %less = fcmp ninf ult float %ratio, 1.0
  %chosen = select nsz i1 %less, float %ratio, float %total
  %frozen = freeze float %chosen
  %vector = insertelement <2 x float> <float 1.0, float poison>, float %frozen, i32 %id
  %mixed = shufflevector <2 x float> %vector, <2 x float> splat (float 2.0), <3 x i32> <i32 3, i32 0, i32 1>
  %element = extractelement <3 x float> %mixed, i32 %id
  %called = call float @twice(float %element)
  %copied = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,v"(i32 %id)
  call void @llvm.memcpy.p0.p1.i32(ptr align 16 %out, ptr addrspace(1) align 2 @outside, i32 %rows, i1 false)
  %local = alloca i64, i32 %rows, align 32, addrspace(5)
  switch i32 %copied, label %end [ i32 -5, label %end ]
end:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,256" "denormal-fp-math-f32"="preserve-sign,preserve-sign" }

!llvm.module.flags = !{!0, !2}
!llvm.dbg.cu = !{!10}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 64, i32 2, i32 1}
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{float 2.5}
!4 = !{!"amdgpu-synchronize-as", !"local"}
!5 = !{i32 5, i32 6}
!6 = !{!"exec"}
!10 = distinct !DICompileUnit(language: DW_LANG_C, file: !11, emissionKind: LineTablesOnly)
!11 = !DIFile(filename: "all.cl", directory: "/src")
!12 = distinct !DISubprogram(name: "all", file: !11, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !10)
!13 = !DILocation(line: 3, column: 7, scope: !12)
