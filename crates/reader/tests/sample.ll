target triple = "amdgcn-amd-amdhsa"

%entry = type { i8, half, [2 x i8], ptr addrspace(4) }

@tile = internal addrspace(3) global [256 x i32] poison, align 4
@table = addrspace(4) constant %entry { i8 1, half 1.0, [2 x i8] c"ok", ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 4) }

; Sums a column, and uses a little of everything on the way out.
define amdgpu_kernel void @sum(ptr %out, ptr addrspace(1) noalias readonly captures(none) %in, i32 %rows) #0 !reqd_work_group_size !1 !kernel_arg_type !2 {
entry:
  %id = tail call noundef range(i32 0, 64) i32 @llvm.amdgcn.workitem.id.x(), !dbg !6
  br label %loop
loop:
  %row = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %from = getelementptr inbounds [256 x i32], ptr addrspace(1) %in, i32 %row, i32 %id
  %cell = load i32, ptr addrspace(1) %from, align 4, !nontemporal !{i32 1}
  %total = add nsw i32 %sum, %cell
  %next = add i32 %row, 1
  %more = icmp ult i32 %next, %rows
  br i1 %more, label %loop, label %done
done:
  store volatile i32 %total, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @tile, i32 1)
  fence syncscope("workgroup") release, !mmra !4
  %pair = cmpxchg ptr %out, i32 0, i32 %total syncscope("agent-one-as") acq_rel monotonic, !noalias.addrspace !5
  %old = extractvalue { i32, i1 } %pair, 0
  %0 = uitofp i32 %old to float
  %1 = fdiv arcp float 1.0, %0, !fpmath !3
  call void @finish(float %1)
  ret void
}

declare void @finish(float)

attributes #0 = { nounwind memory(argmem: readwrite) "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-heap-ptr" "denormal-fp-math-f32"="preserve-sign,preserve-sign" "uniform-work-group-size" }

!llvm.module.flags = !{!0}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 64, i32 2, i32 1}
!2 = !{!"int*", !"int*", !"uint"}
!3 = !{float 2.500000e+00}
!4 = !{!"amdgpu-synchronize-as", !"local"}
!5 = !{i32 5, i32 6}
!6 = !DILocation(line: 3, column: 7, scope: !7)
