(* Theorem 3's first half: the eigenvalues of the augmented operator, for a real Jacobian of any
   size. The proofs use eigenvectors alone, so the Jacobian need not be diagonalisable. *)

From Unspiral Require Import Tools Play Conformance.
Local Open Scope R_scope.

(** * The block matrix is the generated step *)

Lemma augmented_upper_row n eta beta J v i : (i < n)%nat ->
  times (n + n) (augmented_jacobian n eta beta J) v i
  = (1 + beta) * v i - eta * times n J v i - beta * v (n + i)%nat.
Proof.
  intros Hi. unfold times, augmented_jacobian. rewrite stack_upper, dot_stack by assumption.
  rewrite (dot_combination n _ v (1 + beta) (identity i) v (- eta) (J i) v) by (intros; ring).
  rewrite (dot_combination n (fun j => - beta * identity i j) _
             (- beta) (identity i) (fun j => v (n + j)%nat) 0 v v) by (intros; ring).
  rewrite !dot_identity_inside by assumption. ring.
Qed.

Lemma augmented_lower_row n eta beta J v i : (i < n)%nat ->
  times (n + n) (augmented_jacobian n eta beta J) v (n + i)%nat = v i.
Proof.
  intros Hi. unfold times, augmented_jacobian.
  rewrite stack_lower, dot_stack, dot_identity_inside by assumption.
  rewrite (dot_combination n _ _ 0 v v 0 v v) by (intros; ring). ring.
Qed.

Theorem heavy_ball_iterates_the_augmented_operator n lr beta field start t i :
  let x := iterate (heavy_ball lr beta) field start in
  stack n (x (S t)) (x t) i = augmented_operator n lr beta field (x t) (x (pred t)) i.
Proof.
  unfold augmented_operator, stack. cbv zeta. destruct (Nat.ltb i n); [|reflexivity].
  exact (heavy_ball_follows_polyak _ _ _ _ _ (each_element_runs _ field start i) t).
Qed.

Theorem augmented_operator_of_a_linear_field_is_the_block_matrix n eta beta J x previous i :
  (i < n + n)%nat ->
  augmented_operator n eta beta (times n J) x previous i
  = times (n + n) (augmented_jacobian n eta beta J) (stack n x previous) i.
Proof.
  intros [Hi | (k & Hk & ->)]%upper_or_lower; unfold augmented_operator.
  - rewrite augmented_upper_row, stack_lower, !stack_upper by assumption.
    replace (times n J (stack n x previous) i) with (times n J x i); [ring|].
    apply dot_ext. intros. now rewrite stack_upper.
  - now rewrite augmented_lower_row, stack_lower, stack_upper.
Qed.

(** * Its eigenvalues *)

Local Open Scope C_scope.

Section Eigenvalues.
  Variables (n : nat) (eta beta : R) (J : matrix).
  Let augmented := augmented_jacobian n eta beta J.

  Lemma complex_upper_row v i : (i < n)%nat ->
    complex_times (n + n) augmented v i
    = (1 + beta) * v i - eta * complex_times n J v i - beta * v (n + i)%nat.
  Proof.
    intros Hi. unfold complex_times, augmented. rewrite !augmented_upper_row by assumption.
    by_components; ring.
  Qed.

  Lemma complex_lower_row v i : (i < n)%nat -> complex_times (n + n) augmented v (n + i) = v i.
  Proof.
    intros Hi. unfold complex_times, augmented. rewrite !augmented_lower_row by assumption.
    now destruct (v i).
  Qed.

  (* An eigenvector of the block matrix is mu w above w. *)
  Lemma augmented_eigenvalue_halves mu :
    eigenvalue (n + n) augmented mu <->
    exists w, nonzero n w /\
      forall i, (i < n)%nat -> (mu - 1) * (mu - beta) * w i + eta * mu * complex_times n J w i = 0.
  Proof.
    split.
    - intros (v & (i & Hi & Hnonzero) & Hv). pose (w := fun j => v (n + j)%nat).
      assert (Hupper : forall j, (j < n)%nat -> v j = mu * w j).
      { intros j Hj. rewrite <- complex_lower_row by assumption. apply Hv. lia. }
      exists w. split.
      + apply upper_or_lower in Hi as [Hi | (k & Hk & ->)]; [exists i | now exists k].
        split; [assumption|]. intros E. apply Hnonzero. rewrite Hupper, E by assumption. ring.
      + intros j Hj. specialize (Hv j ltac:(lia)). symmetry in Hv. apply Cminus_eq_0 in Hv.
        rewrite complex_upper_row, (complex_times_scaled n J mu w), Hupper in Hv by assumption.
        rewrite <- Hv. unfold w. ring.
    - intros (w & (i & Hi & Hnonzero) & Hw). exists (stack n (fun j => mu * w j) w). split.
      + exists (n + i)%nat. rewrite stack_lower. split; [lia|assumption].
      + intros j [Hj | (k & Hk & ->)]%upper_or_lower.
        * rewrite complex_upper_row, stack_lower, stack_upper by assumption.
          rewrite (complex_times_scaled n J mu w) by (intros; now rewrite stack_upper).
          symmetry. apply Cminus_eq_0. rewrite <- (Hw j Hj). ring.
        * now rewrite complex_lower_row, stack_lower, stack_upper.
  Qed.

  Theorem every_root_is_an_augmented_eigenvalue lambda mu :
    eigenvalue n J lambda -> momentum_quadratic beta eta lambda mu = 0 ->
    eigenvalue (n + n) augmented mu.
  Proof.
    intros (w & Hnonzero & Hw) Hroot. apply augmented_eigenvalue_halves. exists w.
    split; [assumption|]. intros i Hi. rewrite Hw by assumption.
    transitivity (momentum_quadratic beta eta lambda mu * w i).
    - unfold momentum_quadratic. ring.
    - rewrite Hroot. ring.
  Qed.

  Theorem augmented_eigenvalues_are_the_roots (mu : C) :
    eta <> 0%R -> mu <> 0 ->
    eigenvalue (n + n) augmented mu <->
    exists lambda, eigenvalue n J lambda /\ momentum_quadratic beta eta lambda mu = 0.
  Proof.
    intros Heta%RtoC_nonzero Hmu. split.
    - intros (w & Hnonzero & Hw)%augmented_eigenvalue_halves.
      exists (- ((mu - 1) * (mu - beta)) / (eta * mu)). split.
      + exists w. split; [assumption|]. intros i Hi. apply Cminus_eq_0.
        rewrite <- (Cmult_0_l (/ (eta * mu))), <- (Hw i Hi). field. now split.
      + unfold momentum_quadratic. field. now split.
    - intros (lambda & Hlambda & Hroot). now apply (every_root_is_an_augmented_eigenvalue lambda).
  Qed.

  (* When eta mu = 0 the Jacobian drops out, of the eigenvector's equation and of the quadratic. *)
  Lemma eigenvalue_without_the_jacobian (mu : C) :
    eta * mu = 0 ->
    eigenvalue (n + n) augmented mu <-> (0 < n)%nat /\ (mu - 1) * (mu - beta) = 0.
  Proof.
    intros Hzero. rewrite augmented_eigenvalue_halves, Hzero. split.
    - intros (w & (i & Hi & Hnonzero) & Hw). split; [lia|]. specialize (Hw i Hi).
      rewrite Cmult_0_l, Cplus_0_r in Hw. now apply Cmult_eq_0 in Hw as [|].
    - intros [Hn ->]. exists (fun _ => RtoC 1). split; [|intros; ring].
      exists O. split; [assumption|]. apply RtoC_nonzero. lra.
  Qed.

  Theorem zero_is_an_augmented_eigenvalue_exactly_without_momentum :
    eigenvalue (n + n) augmented 0 <-> (0 < n)%nat /\ beta = 0%R.
  Proof.
    rewrite eigenvalue_without_the_jacobian by ring.
    replace ((0 - 1) * (0 - beta)) with (RtoC beta) by ring.
    split; intros [Hn H]; (split; [assumption|]); [now apply RtoC_inj | now rewrite H].
  Qed.

  Theorem zero_step_size_leaves_one_and_the_momentum (mu : C) :
    eta = 0%R -> eigenvalue (n + n) augmented mu <-> (0 < n)%nat /\ (mu = 1 \/ mu = beta).
  Proof.
    intros Heta. rewrite eigenvalue_without_the_jacobian by (rewrite Heta; ring).
    split; intros [Hn H]; (split; [assumption|]).
    - apply Cmult_eq_0 in H. now rewrite !Cminus_eq_0 in H.
    - destruct H as [-> | ->]; ring.
  Qed.

  (* The hypothesis holds for every n > 0, by the fundamental theorem of algebra. Neither Coq's
     standard library nor Coquelicot has that theorem, so it stays a hypothesis. *)
  Theorem augmented_eigenvalues_are_the_roots_in_every_case (mu : C) :
    (exists lambda, eigenvalue n J lambda) ->
    eigenvalue (n + n) augmented mu <->
    exists lambda, eigenvalue n J lambda /\ momentum_quadratic beta eta lambda mu = 0.
  Proof.
    intros [lambda Hlambda]. destruct (Ceq_dec (eta * mu) 0) as [Hzero|Hnonzero].
    - split.
      + intros [_ H]%(eigenvalue_without_the_jacobian mu Hzero). exists lambda.
        split; [assumption|]. transitivity ((mu - 1) * (mu - beta) + eta * mu * lambda).
        * unfold momentum_quadratic. ring.
        * rewrite H, Hzero. ring.
      + intros (other & Hother & Hroot). now apply (every_root_is_an_augmented_eigenvalue other).
    - apply augmented_eigenvalues_are_the_roots; intros E; apply Hnonzero; rewrite E; ring.
  Qed.
End Eigenvalues.
