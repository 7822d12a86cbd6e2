from typing import Annotated

import typer

import bclm
from bclm.cli.options import Annotations


def check(
    annotations: Annotations,
    images: Annotated[bool, typer.Option(help="Also check the labels against their images.")] = True,
) -> None:
    """Look for mistakes in labels. The exit status is 1 if any would stop training."""
    findings = bclm.check(annotations, images=images)
    for finding in findings:
        print(f"{'fault' if finding.is_fault else 'suspect'}: {finding}")
    faults = sum(finding.is_fault for finding in findings)
    print(f"faults: {faults}, suspects: {len(findings) - faults}")
    if faults:
        raise typer.Exit(1)
